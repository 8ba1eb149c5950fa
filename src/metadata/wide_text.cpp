#include "metadata/wide_text.hpp"

#include "schema/query.hpp"
#include "schema/unicode.hpp"

namespace weft::metadata {

std::string to_utf8(std::string_view bytes, Encoding encoding) {
    const unsigned size = unit_bytes(encoding);
    const bool is_big = encoding == Encoding::utf16be || encoding == Encoding::utf32be;
    const auto unit_at = [&](std::size_t at) {
        std::uint32_t unit = 0;
        for (unsigned i = 0; i < size && at + size <= bytes.size(); ++i)
            unit = unit << 8 | static_cast<std::uint8_t>(bytes[at + (is_big ? i : size - 1 - i)]);
        return unit;
    };
    std::string text;
    for (std::size_t at = 0; unit_at(at) != 0; at += size) {
        std::uint32_t code = unit_at(at);
        if (size == 2 && code >> 10 == 0xD800 >> 10 && unit_at(at + 2) >> 10 == 0xDC00 >> 10) {
            at += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(at) & 0x3FF));
        }
        append_utf8(text, code);
    }
    return text;
}

}  // namespace weft::metadata
