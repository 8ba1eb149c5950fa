// How the values of a field class are written into a copy: byte-aligned, little-endian, and of whole bytes.
#pragma once

#include <weft/field_view.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace weft::output::ctf {

inline constexpr unsigned count_bytes = 4;

struct Recipe {
    enum class Op : std::uint8_t {
        skip,
        bits,  // an integer, or a real that keeps its size
        boolean,
        real,  // of another size than the original
        real_as_text,
        integer_as_text,
        bytes,  // a blob, or a UTF-8 string that has a length
        text,   // a string up to its first null, as UTF-8
        parts,  // of a structure, an array, a variant or an optional
    };
    // Where the copy has a length or a selector that the original has not. It is a size, or an
    // option's place from 1, with 0 for an absent optional.
    enum class Count : std::uint8_t { none, before, in_header };

    Op op = Op::skip;
    std::uint8_t size_bytes = 0;
    Count count = Count::none;
    std::uint32_t header_offset = 0;
    std::vector<Recipe> parts;  // as the original class has them
};

void put_number(std::string& out, std::uint64_t value, std::size_t size_bytes);
inline void set_number(char* at, std::uint64_t value, std::size_t size_bytes) {
    if constexpr (std::endian::native == std::endian::big) value = __builtin_bswap64(value);
    std::memcpy(at, &value, size_bytes);
}

class Encoder {
public:
    // `header_start` is where, in `out`, the recipes' header offsets count from.
    Encoder(std::string& out, std::size_t header_start) : out_(out), header_start_(header_start) {}

    void encode(const Recipe& recipe, const FieldView& field);
    // Whether it has ended with a null any text that is not ASCII.
    bool wrote_non_ascii() const { return (text_bits_ & 0x80) != 0; }

private:
    void put_parts(const Recipe& recipe, const FieldView& field);
    void put_count(const Recipe& recipe, std::uint64_t count);
    void put_text(const Recipe& recipe, std::string_view text);

    std::string& out_;
    std::size_t header_start_;
    char text_bits_ = 0;
};

}  // namespace weft::output::ctf
