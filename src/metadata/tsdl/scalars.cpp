#include "metadata/tsdl/scalars.hpp"

#include <fmt/core.h>

namespace weft::metadata {
namespace {

constexpr Choice bases[] = {
    {"decimal", 10}, {"dec", 10}, {"d", 10},     {"i", 10},  {"u", 10},  {"10", 10},   {"hexadecimal", 16},
    {"hex", 16},     {"x", 16},   {"X", 16},     {"p", 16},  {"16", 16}, {"octal", 8}, {"oct", 8},
    {"o", 8},        {"8", 8},    {"binary", 2}, {"bin", 2}, {"b", 2},   {"2", 2},
};
constexpr Choice encodings[] = {{"none", 0}, {"UTF8", 1}, {"utf8", 1}, {"UTF-8", 1}, {"ASCII", 2}, {"ascii", 2}};

std::uint64_t float_length(Attributes& attributes) {
    const std::uint64_t exponent = attributes.required_number("exp_dig");
    const std::uint64_t mantissa = attributes.required_number("mant_dig");
    for (const auto& format : {std::pair<std::uint64_t, std::uint64_t>{5, 11}, {8, 24}, {11, 53}, {15, 113}}) {
        if (format == std::pair{exponent, mantissa}) return exponent + mantissa;
    }
    throw Error{attributes.position_of("exp_dig"),
                fmt::format("no IEEE 754 format has exp_dig = {} and mant_dig = {}", exponent, mantissa),
                "a float has 8 and 24, a double 11 and 53"};
}

std::string mapped_clock(Attributes& attributes) {
    constexpr std::string_view prefix = "clock.", suffix = ".value";
    const std::optional<std::string> map = attributes.text("map");
    if (!map) return {};
    if (map->size() <= prefix.size() + suffix.size() || !map->starts_with(prefix) || !map->ends_with(suffix)) {
        throw Error{attributes.position_of("map"), "`map` is not `clock.NAME.value`"};
    }
    return map->substr(prefix.size(), map->size() - prefix.size() - suffix.size());
}

// `native` has no value.
std::optional<ByteOrder> byte_order_of(Attributes& attributes) {
    enum { little, big, native };
    static constexpr Choice orders[] = {{"le", little}, {"be", big}, {"network", big}, {"native", native}};
    const int order = attributes.choice("byte_order", orders).value_or(native);
    return order == native ? std::nullopt : std::optional{order == big ? ByteOrder::big : ByteOrder::little};
}

}  // namespace

void describe_number(Attributes& attributes, Draft& draft, Diagnostics& diagnostics) {
    FieldClass& shape = draft.shape;
    if (shape.kind == FieldKind::floating_point) {
        shape.length = float_length(attributes);
    } else {
        if (attributes.boolean("signed").value_or(false)) shape.kind = FieldKind::signed_integer;
        shape.length = checked_number_length(attributes.required_number("size"), attributes.position_of("size"));
        shape.display_base = static_cast<std::uint8_t>(attributes.choice("base", bases).value_or(10));
        // Characters take the same bytes as numbers.
        diagnostics.forgive([&] { draft.is_character = attributes.choice("encoding", encodings).value_or(0) != 0; });
        diagnostics.forgive([&] { draft.clock_name = mapped_clock(attributes); });
    }
    const std::uint64_t alignment = attributes.unsigned_number("align").value_or(shape.length % 8 == 0 ? 8 : 1);
    shape.alignment_bits = checked_alignment(alignment, attributes.position_of("align"));
    const std::optional<ByteOrder> order = byte_order_of(attributes);
    draft.native_byte_order = !order;
    shape.byte_order = order.value_or(ByteOrder::little);
    attributes.finish(&draft);
}

void check_string(Attributes& attributes) {
    attributes.choice("encoding", encodings);  // ASCII is read as the UTF-8 that it is
    attributes.finish();
}

}  // namespace weft::metadata
