#include "output/lines/pattern.hpp"

#include <weft/field_view.hpp>

#include <algorithm>
#include <charconv>
#include <utility>

#include "output/lines/numbers.hpp"
#include "output/lines/quote.hpp"
#include "reader/decode/decode.hpp"

namespace weft::output {
namespace {

using detail::Node;
using detail::Place;

// The bits of as many whole digits as the field needs. A LEB128 integer counts as 64 bits.
std::uint64_t digit_mask(const Node& node, unsigned digit_bits) {
    if (node.access == detail::Access::marked) return ~std::uint64_t{0};
    return reader::low_bits(static_cast<unsigned>(node.count + digit_bits - 1) / digit_bits * digit_bits);
}

char* put_other_base(char* out, Buffer& buffer, const Place& place) {
    const FieldClass& type = *place.node->type;
    const unsigned base = type.kind == FieldKind::bit_array ? 16 : type.display_base;
    if (type.length > 64) return buffer.append(out, FieldView{place}.digits(base));
    if (base == 8) return std::to_chars(out, out + 32, place.number() & digit_mask(*place.node, 3), 8).ptr;
    const std::uint64_t value = place.number();
    for (int bit = std::popcount(digit_mask(*place.node, 1)); bit-- > 0;)
        *out++ = static_cast<char>('0' + (value >> bit & 1));
    return out;
}

char* put_bytes(char* out, Buffer& buffer, const Place& place, Conversion conversion) {
    const char* separator = "";
    for (const unsigned char byte : std::string_view{place.bytes(), place.count()}) {
        if (conversion == Conversion::hexadecimal_bytes) {
            out = std::ranges::copy(std::array{' ', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]}, out)
                      .out;
        } else {
            out = put_decimal(buffer.append(out, std::exchange(separator, ",")), byte);
        }
        out = buffer.room(out);
    }
    return out;
}

}  // namespace

Conversion decimal_conversion(const FieldClass& type) {
    return type.length > 64 ? Conversion::wide_decimal : Conversion::decimal;
}

void Pattern::add_piece(Snippet<32> text, Conversion conversion, const Node* node) {
    constexpr unsigned most_in_a_row = 32;
    static_assert((most_in_a_row + 8) * (32 + short_insert_bytes) < Buffer::room_bytes);
    Piece& piece = pieces_.emplace_back(Piece{.text = text, .conversion = conversion, .node = node});
    if (conversion == Conversion::insert) {
        piece.way = Way::insert;
    } else if (bounded_in_a_row_ < most_in_a_row && node != nullptr && node->access == detail::Access::little_word) {
        if (conversion == Conversion::decimal) piece.way = Way::decimal;
        if (conversion == Conversion::hexadecimal && node->sign == 0) piece.way = Way::hexadecimal;
        if (conversion == Conversion::six_digit_real && node->count == 64) piece.way = Way::six_digit_double;
        piece.mark = node->mark;
        piece.offset_bits = node->offset_bits;
        piece.mask = node->mask;
        piece.sign = node->sign;
    }
    bounded_in_a_row_ = piece.way == Way::other ? 0 : bounded_in_a_row_ + 1;
}

void Pattern::add_value(Conversion conversion, const Node* node) {
    std::string_view text = pending_;
    for (; text.size() > 32; text.remove_prefix(32)) add_piece(Snippet<32>{text}, Conversion::none, nullptr);
    add_piece(Snippet<32>{text}, conversion, node);
    pending_.clear();
}

void Pattern::add_part(Conversion conversion, const Node& node, Part part) {
    add_value(conversion, &node);
    pieces_.back().part = static_cast<std::uint32_t>(parts_.size());
    parts_.push_back(std::move(part));
}

void Pattern::add_labels(Conversion conversion, const Node& node, Labels& labels) {
    add_part(conversion, node, {.labels = &labels});
}

void Pattern::add_list(const Node& array, Pattern element, ListStyle style) {
    Part part{.before_first = Snippet<8>{style.before_first},
              .between = Snippet<8>{style.between},
              .numbered = style.numbered};
    part.patterns.emplace_back(std::move(element)).finish();
    add_part(Conversion::list, array, std::move(part));
}

void Pattern::add_choice(const Node& node, std::vector<Pattern> options) {
    for (Pattern& option : options) option.finish();
    add_part(Conversion::choice, node, {.patterns = std::move(options)});
}

void Pattern::finish() {
    if (pending_.size() > 16) add_value(Conversion::none, nullptr);
    tail_ = Snippet<16>{pending_};
}

char* Pattern::put(char* out, Buffer& buffer, const Place& record, std::string_view insert) const {
    // Locals, so that stores through `out` are known not to change them.
    const std::uint64_t* const frame = record.frame;
    const detail::PacketAddress packet = record.packet;
    const std::uint64_t shift_bits = record.shift_bits;
    const auto bits_of = [&](const Piece& piece) {
        const std::uint64_t at = frame[piece.mark] + piece.offset_bits + shift_bits;
        return detail::load_word(packet.at_bit(at)) >> at % 8;
    };
    for (const Piece& piece : pieces_) {
        if (piece.way == Way::decimal) [[likely]] {
            const std::uint64_t bits = bits_of(piece), negative = (bits & piece.sign) != 0 ? 1 : 0;
            const std::uint64_t magnitude = ((bits ^ -negative) + negative) & piece.mask;
            out = piece.text.put(out);
            *out = '-';
            out = put_decimal(out + negative, magnitude);
        } else if (piece.way == Way::other) {
            out = put_other(piece.text.put(out), buffer, piece, record);
        } else if (piece.way == Way::six_digit_double) {
            const auto value = std::bit_cast<double>(bits_of(piece));
            out = put_six_digits(piece.text.put(out), value);
        } else if (piece.way == Way::hexadecimal) {
            const std::uint64_t bits = bits_of(piece) & piece.mask;
            out = put_hexadecimal(piece.text.put(out), bits);
        } else if (out = piece.text.put(out); insert.size() <= short_insert_bytes) {
            std::memcpy(out, insert.data(), short_insert_bytes);
            out += insert.size();
        } else {
            out = buffer.append(out, insert);
        }
    }
    return buffer.room(tail_.put(out));
}

char* Pattern::put_other(char* out, Buffer& buffer, const Piece& piece, const Place& record) const {
    const Place place = record.at(piece.node);
    out = buffer.room(out);
    if (piece.conversion == Conversion::c_string) {
        out = put_c_string(out, buffer, {place.bytes(), place.count()});
    } else if (piece.conversion != Conversion::none) {
        out = put_rare(out, buffer, piece, place);
    }
    return buffer.room(out);
}

char* Pattern::put_rare(char* out, Buffer& buffer, const Piece& piece, const Place& place) const {
    const FieldView field{place};
    switch (piece.conversion) {
        case Conversion::decimal: return put_decimal(out, place.number(), field.kind() == FieldKind::signed_integer);
        case Conversion::hexadecimal: return put_hexadecimal(out, place.number() & digit_mask(*place.node, 4));
        case Conversion::six_digit_real: return put_six_digits(out, field.as<double>());
        case Conversion::json_real: return put_json_real(out, field.as<double>());
        case Conversion::json_string: return put_json_string(out, buffer, {place.bytes(), place.count()});
        case Conversion::wide_c_string: return buffer.append(out, c_string(field.as<std::string>()));
        case Conversion::wide_json_string: return buffer.append(out, json_string(field.as<std::string>()));
        case Conversion::wide_decimal: return buffer.append(out, field.digits());
        case Conversion::other_base: return put_other_base(out, buffer, place);
        case Conversion::boolean: return buffer.append(out, field.as<bool>() ? "true" : "false");
        case Conversion::hexadecimal_bytes:
        case Conversion::decimal_bytes: return put_bytes(out, buffer, place, piece.conversion);
        case Conversion::choice: return parts_[piece.part].patterns[place.count()].put(out, buffer, place);
        case Conversion::list: {
            const Part& list = parts_[piece.part];
            for (std::uint64_t index = 0, count = place.count(); index < count; ++index) {
                out = (index == 0 ? list.before_first : list.between).put(out);
                if (list.numbered) {
                    *out = '[';
                    out = std::ranges::copy(std::string_view{"] = "}, put_decimal(out + 1, index)).out;
                }
                out = list.patterns[0].put(out, buffer, place.element(index));
            }
            return out;
        }
        default: {
            Labels& labels = *parts_[piece.part].labels;
            const bool has_label = labels.find(field);
            return has_label || piece.conversion == Conversion::labels ? labels.put(out, buffer)
                                                                       : buffer.append(out, field.digits());
        }
    }
}

}  // namespace weft::output
