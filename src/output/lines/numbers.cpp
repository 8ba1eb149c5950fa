#include "output/lines/numbers.hpp"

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
        static constexpr double powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000};
        const auto exponent = static_cast<unsigned>(std::bit_cast<std::uint64_t>(magnitude) >> 52) - 1023;
        const unsigned fewest = exponent * 77 / 256 + 1;  // log10(2)
        const unsigned whole_digits = fewest + (magnitude >= powers[fewest] ? 1 : 0);
        // Beside 2^32, a double's last 20 bits are its fraction.
        constexpr std::uint64_t half = 1 << 19;
        const auto fixed = std::bit_cast<std::uint64_t>(magnitude * powers[6 - whole_digits] + 0x1p32) + half;
        const std::uint64_t rounded = static_cast<std::uint32_t>(fixed >> 20);
        if (fixed % (2 * half) != 0 && rounded < 1'000'000) {
            *out = '-';
            out += value < 0 ? 1 : 0;
            const std::uint64_t values = digits::decimal(rounded) >> 16;
            const std::uint64_t characters = digits::decimal_characters(values);
            const unsigned significant = (static_cast<unsigned>(std::bit_width(values)) + 7) / 8;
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
