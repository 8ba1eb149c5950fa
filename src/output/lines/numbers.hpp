// Numbers as text. Each function may write up to 32 bytes past the end that it returns.
//
// A trace's values have random magnitudes, so a branch on the number of digits is mispredicted half the time. These
// make eight digits at once in a 64-bit word, and drop the leading zeros with a shift.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace weft::output {
namespace digits {

inline constexpr std::uint64_t ones = 0x0101010101010101;
inline constexpr std::uint64_t eight_digits = 100'000'000;

// The first digit is in the lowest byte.
[[gnu::always_inline]] inline char* put(char* out, std::uint64_t characters, unsigned count) {
    if constexpr (std::endian::native == std::endian::big) characters = __builtin_bswap64(characters);
    std::memcpy(out, &characters, sizeof characters);
    return out + count;
}

// For each value below 10,000, one digit in each byte.
[[gnu::visibility("hidden")]] extern const std::array<std::uint32_t, 10000> fours;

// The digits of a value below 10^8, one in each byte. Two loads take a third of the time of dividing further.
[[gnu::always_inline]] inline std::uint64_t decimal(std::uint64_t value) {
    const std::uint64_t high = value * 109'951'163 >> 40;  // divided by 10,000
    return fours[high] | std::uint64_t{fours[value - 10000 * high]} << 32;
}

[[gnu::always_inline]] inline std::uint64_t hexadecimal(std::uint32_t value) {
    std::uint64_t spread = value;
    spread = (spread | spread << 16) & 0x0000FFFF0000FFFF;
    spread = (spread | spread << 8) & 0x00FF00FF00FF00FF;
    return __builtin_bswap64((spread | spread << 4) & 15 * ones);
}

[[gnu::always_inline]] inline std::uint64_t decimal_characters(std::uint64_t values) { return values | '0' * ones; }
[[gnu::always_inline]] inline std::uint64_t hexadecimal_characters(std::uint64_t values) {
    return values + '0' * ones + ((values + 6 * ones) >> 4 & ones) * 7;
}

// Leaves out leading zeros, but for the last digit.
[[gnu::always_inline]] inline char* put_trimmed(char* out, std::uint64_t values, std::uint64_t characters) {
    const unsigned zeros = std::countr_zero(values | std::uint64_t{1} << 56) / 8;
    return put(out, characters >> 8 * zeros, 8 - zeros);
}

}  // namespace digits

[[gnu::always_inline]] inline char* put_eight_digits(char* out, std::uint64_t value) {
    return digits::put(out, digits::decimal_characters(digits::decimal(value)), 8);
}

// For a value below 10^9.
[[gnu::always_inline]] inline char* put_nine_digits(char* out, std::uint64_t value) {
    *out = static_cast<char>('0' + value / digits::eight_digits);
    return put_eight_digits(out + 1, value % digits::eight_digits);
}

char* put_long_decimal(char* out, std::uint64_t value);

[[gnu::always_inline]] inline char* put_decimal(char* out, std::uint64_t value) {
    if (value >= digits::eight_digits) return put_long_decimal(out, value);
    const std::uint64_t values = digits::decimal(value);
    return digits::put_trimmed(out, values, digits::decimal_characters(values));
}

[[gnu::always_inline]] inline char* put_decimal(char* out, std::uint64_t bits, bool is_signed) {
    const std::uint64_t negative = is_signed ? bits >> 63 : 0;
    *out = '-';
    return put_decimal(out + negative, (bits ^ -negative) + negative);
}

// In upper case.
[[gnu::always_inline]] inline char* put_hexadecimal(char* out, std::uint64_t value) {
    const bool is_long = value >> 32 != 0;
    const std::uint64_t first = digits::hexadecimal(static_cast<std::uint32_t>(is_long ? value >> 32 : value));
    out = digits::put_trimmed(out, first, digits::hexadecimal_characters(first));
    return digits::put(out, digits::hexadecimal_characters(digits::hexadecimal(static_cast<std::uint32_t>(value))),
                       is_long ? 8 : 0);
}

// As printf's %g.
char* put_six_digits(char* out, double value);

// The shortest text that reads back as the same double, or a string where JSON has no such number.
char* put_json_real(char* out, double value);

}  // namespace weft::output
