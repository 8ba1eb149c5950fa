#pragma once

#include <cstdint>
#include <string>

namespace weft {

inline constexpr std::uint32_t replacement_character = 0xFFFD;

// What is no Unicode scalar value becomes the replacement character.
inline void append_utf8(std::string& text, std::uint32_t code) {
    if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = replacement_character;
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(more == 0 ? code : 0xFF80U >> more | code >> 6 * more);
    for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

}  // namespace weft
