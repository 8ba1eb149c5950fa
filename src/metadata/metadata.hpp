// The way into this layer: the bytes of a metadata file in, a schema and its problems out.
#pragma once

#include <weft/problem.hpp>
#include <weft/schema.hpp>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weft::metadata {

// How the file was written, where that matters to other readers.
struct Form {
    bool packetized = false;
    bool byte_order_mark = false;
    bool trailing_nuls = false;
    bool lacks_signature = false;
    bool clock_lacks_frequency = false;
    bool clock_frequency_after_offset = false;
    bool clock_in_hexadecimal = false;
    bool clock_offset_negative = false;
    bool clock_offset_partial = false;  // CTF 2: only one of `seconds` and `cycles`
    bool dotted_length = false;         // a sequence names its length through a path
    bool outer_length = false;          // or finds it in an enclosing structure
    bool escaped_special_name = false;  // `_packet_size` and its like
    bool underscore_clash = false;      // `a` beside `_a`
};

struct Metadata {
    std::shared_ptr<const Schema> schema;  // null if no stream could be decoded with what was readable
    std::string text;                      // without its packets
    Form form;
    std::vector<Problem> problems;
};

// Never throws on bad input. A declaration with an error is left out, and the others are kept.
Metadata parse(std::string bytes, const std::string& file_name);

// Whether a file that starts with these bytes announces itself as CTF metadata. This many are enough.
inline constexpr std::size_t signature_bytes = 256;
bool has_signature(std::string_view start);

}  // namespace weft::metadata
