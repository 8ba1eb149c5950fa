// The text of a record, compiled once for its class: literal pieces with a value after each. Nested structures are
// flattened into it; arrays, variants and optionals have patterns of their own.
#pragma once

#include <weft/detail/layout.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "output/files/buffer.hpp"
#include "output/lines/labels.hpp"

namespace weft::output {

enum class Conversion : std::uint8_t {
    none,
    decimal,
    hexadecimal,   // a signed value is sign-extended to whole digits, as in octal
    other_base,    // octal, binary with all its digits, or more than 64 bits
    wide_decimal,  // more than 64 bits
    boolean,
    six_digit_real,
    json_real,
    c_string,
    json_string,
    wide_c_string,  // from UTF-16 or UTF-32
    wide_json_string,
    hexadecimal_bytes,  // each after a space
    decimal_bytes,      // with commas between
    labels,
    labels_or_decimal,
    list,
    choice,
    insert,  // the text that the caller gives
};

class Pattern {
public:
    struct ListStyle {
        std::string_view before_first, between;
        bool numbered = false;  // `[N] = ` before each element
    };

    void add_text(std::string_view text) { pending_ += text; }
    void add_value(Conversion conversion, const detail::Node* node);
    // `labels` must outlive the pattern.
    void add_labels(Conversion conversion, const detail::Node& node, Labels& labels);
    void add_list(const detail::Node& array, Pattern element, ListStyle style);
    // The first pattern is for an absent optional, and then come the options.
    void add_choice(const detail::Node& node, std::vector<Pattern> options);
    // Due after the last addition.
    void finish();

    static constexpr std::size_t short_insert_bytes = 48;

    // `record` is any place in the frame that the pattern's nodes belong to. However short `insert` is, that many of
    // its bytes may be read. The buffer must have room, less what a line's time takes, and is left with room.
    char* put(char* out, Buffer& buffer, const detail::Place& record, std::string_view insert = {}) const;

private:
    // The most frequent values are little-endian numbers. What reads them is copied from the node, and they and
    // short inserts take a bounded number of bytes, so that a row of them needs no look at the buffer's room.
    enum class Way : std::uint8_t { decimal, hexadecimal, six_digit_double, insert, other };
    struct Piece {
        Snippet<32> text;
        Way way = Way::other;
        Conversion conversion = Conversion::none;
        std::uint32_t mark = 0;
        std::uint64_t offset_bits = 0, mask = 0, sign = 0;
        const detail::Node* node = nullptr;
        std::uint32_t part = 0;  // an index into parts_
    };
    struct Part {
        Labels* labels = nullptr;
        std::vector<Pattern> patterns;
        Snippet<8> before_first, between;
        bool numbered = false;
    };

    void add_part(Conversion conversion, const detail::Node& node, Part part);
    void add_piece(Snippet<32> text, Conversion conversion, const detail::Node* node);
    [[gnu::noinline]] char* put_other(char* out, Buffer& buffer, const Piece& piece, const detail::Place& record) const;
    [[gnu::noinline]] char* put_rare(char* out, Buffer& buffer, const Piece& piece, const detail::Place& place) const;

    std::vector<Piece> pieces_;
    std::vector<Part> parts_;
    Snippet<16> tail_;
    std::string pending_;
    unsigned bounded_in_a_row_ = 0;
};

// Conversion::decimal, or what stands in for it where a number has more than 64 bits.
Conversion decimal_conversion(const FieldClass& type);

}  // namespace weft::output
