#include "output/files/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwctype>

#include "output/lines/quote.hpp"
#include "schema/unicode.hpp"

namespace weft::output {
namespace {

bool is_among(char c, std::string_view characters) { return characters.find(c) != std::string_view::npos; }

// Windows takes these for devices, whatever follows a dot.
bool names_device(std::string_view name) {
    std::string stem = without_case(name.substr(0, name.find('.')));
    stem.resize(stem.find_last_not_of(' ') + 1);
    constexpr std::string_view devices[] = {"con", "prn", "aux", "nul", "conin$", "conout$"};
    constexpr std::string_view ports[] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "¹", "²", "³"};
    if (stem.starts_with("com") || stem.starts_with("lpt")) return std::ranges::count(ports, stem.substr(3)) != 0;
    return std::ranges::count(devices, stem) != 0;
}

// `escapes` is asked of each byte and its index.
template <typename Escapes>
std::string escaped_name(std::string_view text, const Escapes& escapes) {
    constexpr std::size_t longest = 200;
    std::string scratch, name;
    const bool is_utf8 = valid_text(text, scratch) == text;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte = static_cast<unsigned char>(text[i]);
        const bool is_foreign = byte < ' ' || byte == 0x7F || (byte > 0x7F && !is_utf8) ||
                                is_among(text[i], R"(/\:*?"<>|)") || (i == 0 && names_device(text));
        name += is_foreign || escapes(text[i], i) ? fmt::format("%{:02X}", byte) : std::string{text[i]};
    }
    if (name.size() <= longest) return name;
    std::size_t cut = longest;
    while ((name[cut] & 0xC0) == 0x80) --cut;
    return fmt::format("{}%%{:016x}", name.substr(0, cut), std::hash<std::string_view>{}(text));
}

}  // namespace

std::string without_case(std::string_view text) {
    // The process's own locale may know only ASCII. Without this one, so does the result.
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", locale_t{});
    std::string folded;
    for (Utf8Start start; !text.empty(); text.remove_prefix(start.bytes)) {
        start = scan_utf8(text);
        std::uint32_t code = static_cast<unsigned char>(text[0]) & (start.bytes == 1 ? 0x7F : 0x7F >> start.bytes);
        for (const char c : text.substr(1, start.bytes - 1)) code = code << 6 | (c & 0x3F);
        if (!start.is_whole) code = replacement_character;
        append_utf8(folded,
                    unicode != locale_t{} ? towlower_l(towupper_l(code, unicode), unicode) : std::towlower(code));
    }
    return folded;
}

std::string portable_file_name(std::string_view name) {
    return escaped_name(name, [&](char c, std::size_t i) { return i + 1 == name.size() && is_among(c, ". "); });
}

std::string table_file_stem(std::string_view text, bool escapes_case) {
    if (text.empty()) return "%";
    // Spark skips a file that starts with `_`, and DuckDB makes a column of a folder that has `=`.
    return escaped_name(text, [&](char c, std::size_t i) {
        return is_among(c, "%[]{}'`$=") || (i == 0 && is_among(c, ".-_")) ||
               (escapes_case && ((c >= 'A' && c <= 'Z') || (c & 0x80) != 0));
    });
}

}  // namespace weft::output
