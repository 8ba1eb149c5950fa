#include "reader/source/strays.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "metadata/metadata.hpp"

namespace weft::reader {
namespace {

using namespace std::string_view_literals;

struct Signature {
    std::string_view bytes, type;
    std::size_t offset = 0;
};

// What people leave beside their traces.
constexpr Signature signatures[] = {
    {"\177ELF", "an ELF file"},
    {"!<arch>\n", "a library"},
    {"\xCF\xFA\xED\xFE", "a Mach-O file"},
    {"MZ\x90\0"sv, "a Windows program"},
    {"\x1F\x8B\x08", "an archive"},
    {"PK\3\4", "an archive"},
    {"PK\5\6", "an archive"},
    {"BZh9", "an archive"},
    {"\3757zXZ", "an archive"},
    {"\x28\xB5\x2F\xFD", "an archive"},
    {"7z\xBC\xAF", "an archive"},
    {"ustar", "an archive", 257},
    {"\x89PNG", "a picture"},
    {"\xFF\xD8\xFF", "a picture"},
    {"GIF8", "a picture"},
    {"%PDF-", "a document"},
    {"\xD0\xCF\x11\xE0", "a document"},
    {"SQLite format", "a database"},
    {"PAR1", "a Parquet file"},
    {"\x89HDF", "an HDF5 file"},
    {"PERFILE2", "a perf recording"},
    {"\xD4\xC3\xB2\xA1", "a packet capture"},
    {"\n\r\r\n", "a packet capture"},
    {"\xC1\xF1\xDC\xC1", "a packet index"},
    {"\0\5\x16\7"sv, "a macOS resource fork"},
};

bool is_text(unsigned char byte) {
    return byte >= ' ' || (byte >= '\a' && byte <= '\r') || byte == '\x1B' || byte == '\x1A';
}

// With a byte order mark, and no control characters.
bool is_utf16(std::string_view start) {
    const std::size_t low = start.starts_with("\xFE\xFF") ? 1 : 0;
    if (low == 0 && !start.starts_with("\xFF\xFE")) return false;
    for (std::size_t at = 2; at + 1 < start.size(); at += 2) {
        if (start[at + 1 - low] == '\0' && !is_text(start[at + low])) return false;
    }
    return true;
}

}  // namespace

bool is_named_as_text(std::string_view path) {
    std::string name{path.substr(path.rfind('/') + 1)};
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return name.starts_with("readme") ||
           std::ranges::any_of(std::array{".txt", ".md", ".log", ".out", ".csv", ".json"},
                               [&](const char* ending) { return name.ends_with(ending); });
}

std::optional<std::string_view> well_known_type(std::string_view start) {
    if (metadata::has_signature(start) && start.size() > 4 && (start[0] != '\x1E' || start[1] == '{'))
        return "a copy of metadata";
    for (const Signature& signature : signatures) {
        if (start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes)) return signature.type;
    }
    if (is_utf16(start)) return "plain text";
    // Any encoding of Western text is mostly ASCII, and UTF-8 never holds the bytes from 0xF8 up. Overwritten sectors
    // and erased flash memory are neither.
    const auto high =
        static_cast<std::size_t>(std::ranges::count_if(start, [](unsigned char byte) { return byte >= 0x80; }));
    const auto leading = static_cast<std::size_t>(
        std::ranges::count_if(start, [](unsigned char byte) { return byte >= 0xC2 && byte < 0xF8; }));
    const bool like_utf8 = 2 * leading <= high + 1 && high <= 4 * leading;
    if (std::ranges::all_of(start, is_text) && (4 * high < start.size() || like_utf8)) return "plain text";
    return std::nullopt;
}

}  // namespace weft::reader
