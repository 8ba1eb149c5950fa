#include <weft/field_view.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "metadata/wide_text.hpp"
#include "schema/query.hpp"

namespace weft {
namespace {

using detail::Node;
using detail::PacketAddress;

std::string name_of(const Node& node) {
    return node.name->empty() ? "the field" : fmt::format("field `{}`", *node.name);
}

[[noreturn]] void refuse_kind(const Node& node, std::string_view wanted) {
    constexpr std::string_view kinds[] = {"an unsigned integer",
                                          "a signed integer",
                                          "a boolean",
                                          "a bit array",
                                          "a floating-point number",
                                          "a string",
                                          "a blob",
                                          "a structure",
                                          "an array",
                                          "an optional",
                                          "a variant"};
    throw std::invalid_argument{fmt::format("{} is {}, and cannot be read as {}", name_of(node),
                                            kinds[static_cast<std::size_t>(node.kind)], wanted)};
}

// Bit `index` of a fixed-length number of any width and order, counted from the least significant.
bool bit_of(const FieldClass& type, PacketAddress packet, std::uint64_t position, std::uint64_t index) {
    const bool is_big = type.byte_order == ByteOrder::big;
    position += is_big != type.reversed_bits ? type.length - 1 - index : index;
    return (*packet.at_bit(position) >> (is_big ? 7 - position % 8 : position % 8) & 1) != 0;
}

std::uint64_t bits_of(const FieldClass& type, PacketAddress packet, std::uint64_t position, std::uint64_t first,
                      std::uint64_t count) {
    std::uint64_t value = 0;
    for (std::uint64_t i = count; i-- > 0;) value = value << 1 | (bit_of(type, packet, position, first + i) ? 1 : 0);
    return value;
}

// The magnitude of an integer, least significant word first.
std::vector<std::uint32_t> magnitude_of(const FieldView& field, bool& negative) {
    const FieldClass& type = field.type();
    const bool is_wide = type.length > 64;
    const std::uint64_t length = is_wide ? type.length : 64;
    const auto bit = [&](std::uint64_t index) {
        return is_wide ? bit_of(type, field.place().packet, field.place().position(), index)
                       : (field.bits() >> index & 1) != 0;
    };
    negative = type.kind == FieldKind::signed_integer && bit(length - 1);
    std::vector<std::uint32_t> words(length / 32 + 1);
    bool seen_one = false;  // negation flips every bit above the lowest one
    for (std::uint64_t i = 0; i < length; ++i) {
        if (bit(i) != (negative && seen_one)) words[i / 32] |= 1U << i % 32;
        seen_one = seen_one || bit(i);
    }
    return words;
}

// Any IEEE 754 binary format, to the nearest double.
double widen_or_narrow(const FieldClass& type, PacketAddress packet, std::uint64_t position) {
    const std::uint64_t length = type.length;
    const auto exponent_bits = static_cast<std::uint64_t>(length == 16 ? 5 : std::lround(4 * std::log2(length)) - 13);
    const std::uint64_t fraction_bits = length - 1 - exponent_bits;
    const std::uint64_t kept = std::min<std::uint64_t>(fraction_bits, 62);
    std::uint64_t fraction = bits_of(type, packet, position, fraction_bits - kept, kept);
    for (std::uint64_t i = 0; i < fraction_bits - kept; ++i)
        fraction |= bit_of(type, packet, position, i) ? 1 : 0;  // so that it rounds right
    const auto exponent = static_cast<std::int64_t>(bits_of(type, packet, position, fraction_bits, exponent_bits));
    const std::int64_t highest = (std::int64_t{1} << exponent_bits) - 1;

    double magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
    if (exponent != highest) {
        const std::int64_t power = std::max<std::int64_t>(exponent, 1) - highest / 2 - static_cast<std::int64_t>(kept);
        const std::uint64_t significand = fraction | (exponent != 0 ? std::uint64_t{1} << kept : 0);
        magnitude = std::ldexp(static_cast<double>(significand),
                               static_cast<int>(std::clamp<std::int64_t>(power, -5000, 5000)));
    }
    return std::copysign(magnitude, bit_of(type, packet, position, length - 1) ? -1.0 : 1.0);
}

}  // namespace

std::uint64_t detail::read_unusual(const Node& node, PacketAddress packet, std::uint64_t position) {
    const FieldClass& type = *node.type;
    if (!is_fixed_number(type)) refuse_kind(node, "a number");
    return bits_of(type, packet, position, 0, std::min<std::uint64_t>(type.length, 64));
}

void FieldView::refuse(std::string_view wanted) const { refuse_kind(*place_.node, wanted); }

void FieldView::refuse_range() const {
    throw std::out_of_range{
        fmt::format("{} is {}, which does not fit in the type asked for", name_of(*place_.node), digits())};
}

Int128 FieldView::unusual_integer() const {
    if (kind() > FieldKind::bit_array) refuse("an integer");
    bool negative = false;
    const std::vector<std::uint32_t> words = magnitude_of(*this, negative);
    Int128 value = 0;
    for (auto word = words.rbegin(); word != words.rend(); ++word) {
        if (value >> 95 != 0) refuse_range();
        value = value << 32 | *word;
    }
    return negative ? -value : value;
}

double FieldView::unusual_real() const {
    if (kind() <= FieldKind::bit_array) return static_cast<double>(integer());
    if (kind() != FieldKind::floating_point) refuse("a number");
    if (type().length == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits()));
    return widen_or_narrow(type(), place_.packet, place_.position());
}

std::string FieldView::digits(unsigned base) const {
    if (kind() > FieldKind::bit_array) refuse("an integer");
    if (base < 2 || base > 16) throw std::invalid_argument{"a base is from 2 to 16"};
    bool negative = false;
    std::vector<std::uint32_t> words = magnitude_of(*this, negative);
    std::string text;
    do {
        std::uint64_t remainder = 0;
        for (auto word = words.rbegin(); word != words.rend(); ++word) {
            remainder = remainder << 32 | *word;
            *word = static_cast<std::uint32_t>(remainder / base);
            remainder %= base;
        }
        text += "0123456789ABCDEF"[remainder];
        while (!words.empty() && words.back() == 0) words.pop_back();
    } while (!words.empty());
    if (negative) text += '-';
    std::ranges::reverse(text);
    return text;
}

std::vector<std::string_view> FieldView::labels() const {
    std::vector<std::string_view> found;
    if (!type().mappings) return found;
    const auto has_set_bit = [&](Range indexes) {
        for (Int128 index = indexes.low; index <= indexes.high; ++index) {
            if (bit_of(type(), place_.packet, place_.position(), static_cast<std::uint64_t>(index))) return true;
        }
        return false;
    };
    const bool is_bit_map = kind() == FieldKind::bit_array;
    // Ranges are within 64 bits, so a value with more digits than that has no label.
    if (!is_bit_map && type().length > 64 && digits(16).size() > 17) return found;
    const Int128 value = is_bit_map ? 0 : integer();
    for (const Mapping& mapping : *type().mappings) {
        if (std::ranges::any_of(mapping.ranges,
                                [&](Range range) { return is_bit_map ? has_set_bit(range) : range.contains(value); }))
            found.push_back(mapping.label);
    }
    return found;
}

std::string FieldView::transcoded() const {
    if (kind() != FieldKind::string) refuse("a string");
    return type().encoding == Encoding::utf8 ? std::string{utf8()}
                                             : metadata::to_utf8({place_.bytes(), place_.count()}, type().encoding);
}

FieldView FieldView::operator[](std::size_t index) const {
    if (index >= size())
        throw std::out_of_range{fmt::format("{} has {} parts, so none at {}", name_of(*place_.node), size(), index)};
    return *(begin() += index);
}

std::optional<FieldView> FieldView::find(std::string_view name) const {
    if (kind() == FieldKind::array) return std::nullopt;
    for (const FieldView member : *this) {
        if (member.name() == name) return member;
    }
    return std::nullopt;
}

FieldView FieldView::operator[](std::string_view name) const {
    const std::optional<FieldView> member = find(name);
    if (!member) throw std::out_of_range{fmt::format("{} has no member `{}`", name_of(*place_.node), name)};
    return *member;
}

}  // namespace weft
