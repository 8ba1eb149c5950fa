#include "output/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

namespace weft::output {

constexpr std::array<std::uint32_t, 10000> digits::fours = [] {
    std::array<std::uint32_t, 10000> table{};
    std::uint32_t* const entries = table.data();
    for (std::uint32_t n = 0; n < 10000; ++n)
        entries[n] = n / 1000 | n / 100 % 10 << 8 | n / 10 % 10 << 16 | n % 10 << 24;
    return table;
}();

char* put_long_decimal(char* out, std::uint64_t value) {
    return put_eight_digits(put_decimal(out, value / digits::eight_digits), value % digits::eight_digits);
}

// From 1 to 999999.5, scaling to six digits is one multiplication. Its error is below 10^-10, so it decides the
// rounding unless the value is nearly a tie. All else is left to the library.
char* put_six_digits(char* out, double value) {
    const double magnitude = std::fabs(value);
    if (magnitude >= 1 && magnitude < 999999) {
        constexpr double powers[] = {1, 10, 100, 1000, 10000, 100000};
        unsigned whole_digits = 0;
        for (const double power : powers) whole_digits += magnitude >= power ? 1 : 0;
        const double scaled = magnitude * powers[6 - whole_digits];
        const auto floor = static_cast<std::int64_t>(scaled);
        const double past_half = scaled - static_cast<double>(floor) - 0.5;
        const std::uint64_t rounded = floor + (past_half > 0 ? 1 : 0);
        if (std::fabs(past_half) > 1e-6 && rounded < 1'000'000) {
            *out = '-';
            out += value < 0 ? 1 : 0;
            const std::uint64_t values = digits::decimal(rounded) >> 16;
            const std::uint64_t characters = digits::decimal_characters(values);
            const unsigned significant = 8 - std::countl_zero(values) / 8;
            out = digits::put(out, characters, whole_digits);
            *out = '.';
            digits::put(out + 1, characters >> 8 * whole_digits, 0);
            return out + (significant > whole_digits ? 1 + significant - whole_digits : 0);
        }
    }
    return std::to_chars(out, out + 32, value, std::chars_format::general, 6).ptr;
}

char* put_json_real(char* out, double value) {
    if (!std::isfinite(value)) {
        const std::string_view name = std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
        return std::ranges::copy(name, out).out;
    }
    char* end = std::to_chars(out, out + 32, value).ptr;
    // So that a reader that tells integers from reals gets a real.
    if (std::none_of(out, end, [](char c) { return c == '.' || c == 'e'; }))
        end = std::ranges::copy(std::string_view{".0"}, end).out;
    return end;
}

}  // namespace weft::output
