// A field that an analysis looks for by name, and that a class may lack or declare otherwise.
#pragma once

#include <fmt/core.h>

#include <weft/event_view.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/rules/key.hpp"

namespace weft::analysis {

class FieldReader {
public:
    // Bytes are a blob or an array of integers.
    enum class Also : std::uint8_t { nothing, bytes, real, integers };

    FieldReader() = default;
    // Looks where EventView::find() does. Only an integer of up to 64 bits or a string counts, and what `also` adds.
    FieldReader(const detail::EventLayout& layout, const detail::Node* packet_context, std::string_view name,
                Also also = Also::nothing)
        : found_(detail::find_field(layout, packet_context, name)) {
        is_integer_ = *this && found_.node->kind <= FieldKind::bit_array && found_.node->type->length <= 64;
        const bool is_extra = (also == Also::bytes && is_bytes()) || (also == Also::real && is_number()) ||
                              (also == Also::integers && is_integers());
        if (!is_integer() && !is_text() && !is_extra) found_ = {};
    }

    explicit operator bool() const { return found_.node != nullptr; }
    bool is_integer() const { return is_integer_; }
    bool is_number() const { return is_integer_ || (*this && found_.node->kind == FieldKind::floating_point); }
    bool is_in_packet() const { return found_.in_packet; }
    const std::string& name() const { return *found_.node->name; }
    bool is_text() const { return *this && found_.node->kind == FieldKind::string; }
    bool is_bytes() const {
        if (!*this || found_.node->kind != FieldKind::array) return *this && found_.node->kind == FieldKind::blob;
        const FieldClass& element = found_.node->type->members[0].type;
        return element.kind <= FieldKind::bit_array && element.length == 8;
    }
    bool is_integers() const {
        if (!*this || found_.node->kind != FieldKind::array) return false;
        const FieldClass& element = found_.node->type->members[0].type;
        return element.kind <= FieldKind::bit_array && element.length <= 64;
    }
    bool has_labels() const { return *this && found_.node->type->mappings != nullptr; }

    [[gnu::always_inline]] std::optional<std::int64_t> integer(const EventView& event) const {
        return is_integer() ? std::optional{static_cast<std::int64_t>(event.state().at(found_).number())}
                            : std::nullopt;
    }

    // It must be a number. Every integer stays exact.
    long double number(const EventView& event) const {
        const FieldView field = view(event);
        if (!is_integer_) return field.as<double>();
        if (field.kind() == FieldKind::signed_integer) return static_cast<std::int64_t>(field.bits());
        return field.bits();
    }

    // It must be an array of integers.
    std::uint64_t union_of_bits(const EventView& event) const {
        std::uint64_t bits = 0;
        for (const FieldView element : view(event)) bits |= element.bits();
        return bits;
    }

    // A string, an enumeration's label, or a number's digits; empty if there is no field. It may point into `scratch`.
    std::string_view text(const EventView& event, std::string& scratch) const {
        if (!*this) return {};
        const FieldView field = view(event);
        const FieldClass& type = field.type();
        if (is_text())
            return type.encoding == Encoding::utf8 ? field.as<std::string_view>() : (scratch = field.as<std::string>());
        if (const std::vector<std::string_view> labels = field.labels(); !labels.empty()) return labels.front();
        if (type.display_base == 16) return scratch = "0x" + field.digits(16);
        const bool is_signed = type.kind == FieldKind::signed_integer;
        return scratch =
                   is_signed ? std::to_string(static_cast<std::int64_t>(field.bits())) : std::to_string(field.bits());
    }

    // A string as it is, or bytes as pairs of digits.
    std::string hex(const EventView& event) const {
        std::string digits;
        if (!is_bytes()) return std::string{text(event, digits)};
        const auto append = [&](std::uint64_t byte) { digits += fmt::format("{:02x}", byte & 0xFF); };
        const FieldView field = view(event);
        if (field.kind() == FieldKind::blob) std::ranges::for_each(field.bytes(), append);
        for (const FieldView byte : field) append(byte.bits());
        return digits;
    }

    // Equal values give equal keys, however they are declared or shown.
    void add_to(Key& key, const EventView& event) const {
        std::string scratch;
        is_integer_ ? key.add(*integer(event)) : key.add_text(text(event, scratch));
    }

private:
    FieldView view(const EventView& event) const { return FieldView{event.state().at(found_)}; }

    detail::FoundField found_;
    bool is_integer_ = false;
};

}  // namespace weft::analysis
