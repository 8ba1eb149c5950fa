#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

inline constexpr std::uint32_t replacement_character = 0xFFFD;

struct Utf8Start {
    std::size_t bytes = 1;  // of the character, or else of the longest start of one (Unicode's "maximal subpart")
    bool is_whole = true;
};

// Judges the first character of a text that is not empty, by Unicode's table 3-7.
inline Utf8Start scan_utf8(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80) return {};
    const std::size_t size = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    // The second byte's range is narrower where that rules out long forms, surrogates and values past U+10FFFF.
    unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    std::size_t valid = 1;
    for (; valid < std::min(size, text.size()); ++valid, low = 0x80, high = 0xBF) {
        const auto byte = static_cast<unsigned char>(text[valid]);
        if (byte < low || byte > high) break;
    }
    return {valid, valid == size};
}

// What is no Unicode scalar value becomes the replacement character.
inline void append_utf8(std::string& text, std::uint32_t code) {
    if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = replacement_character;
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(more == 0 ? code : 0xFF80U >> more | code >> 6 * more);
    for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

}  // namespace weft
