#include "output/pattern.hpp"

#include <weft/field_view.hpp>

#include <algorithm>
#include <charconv>
#include <utility>

#include "output/numbers.hpp"
#include "output/quote.hpp"
#include "reader/decode.hpp"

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

void Pattern::add_value(Conversion conversion, const Node* node) {
    std::string_view text = pending_;
    do {
        text.remove_prefix(pieces_.emplace_back(Piece{decltype(Piece::text){text}}).text.size());
    } while (!text.empty());
    pending_.clear();
    pieces_.back().conversion = conversion;
    pieces_.back().node = node;
    if (conversion == Conversion::hexadecimal) pieces_.back().mask = digit_mask(*node, 4);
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
    if (!pending_.empty()) add_value(Conversion::none, nullptr);
}

char* Pattern::put(char* out, Buffer& buffer, const Place& record, std::string_view insert) const {
    const Place base = record;  // a local, so that stores through `out` are known not to change it
    for (const Piece& piece : pieces_) {
        const Conversion conversion = piece.conversion;
        const Place place = base.at(piece.node);
        out = piece.text.put(buffer.room(out));
        if (conversion == Conversion::decimal) [[likely]] {
            out = put_decimal(out, place.number(), place.node->kind == FieldKind::signed_integer);
        } else if (conversion == Conversion::none) {
            continue;
        } else if (conversion == Conversion::insert) {
            out = buffer.append(out, insert);
        } else if (conversion == Conversion::hexadecimal) {
            out = put_hexadecimal(out, place.number() & piece.mask);
        } else if (conversion == Conversion::c_string) {
            out = put_c_string(out, buffer, {place.bytes(), place.count()});
        } else {
            out = put_rare(out, buffer, piece, place);
        }
    }
    return buffer.room(out);
}

char* Pattern::put_rare(char* out, Buffer& buffer, const Piece& piece, const Place& place) const {
    const FieldView field{place};
    switch (piece.conversion) {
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
