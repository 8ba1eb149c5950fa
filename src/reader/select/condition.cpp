#include "reader/select/condition.hpp"

#include <algorithm>
#include <compare>
#include <cstdlib>

#include "support/glob.hpp"

namespace weft::reader {
namespace {

using Kind = Expression::Kind;

struct Reading {
    Value value;
    std::optional<FieldView> field;
    std::string transcoded;  // what the value's text may point into
};

void read_field(const FieldView& field, Reading& reading) {
    Value& value = reading.value;
    const FieldClass& type = field.type();
    if (type.kind == FieldKind::string) {
        const bool is_utf8 = type.encoding == Encoding::utf8;
        value = {.kind = Value::Kind::text,
                 .text = is_utf8 ? field.as<std::string_view>() : (reading.transcoded = field.as<std::string>())};
    } else if (type.kind > FieldKind::string) {
        value = {Value::Kind::composite, type.kind == FieldKind::blob ? field.bytes().size() : field.size()};
    } else if (type.kind == FieldKind::floating_point) {
        value = {.kind = Value::Kind::real, .real = field.as<double>()};
    } else if (type.kind == FieldKind::boolean) {
        value = {Value::Kind::integer, field.as<bool>() ? 1 : 0};
    } else if (type.length > 64) {
        value = {.kind = Value::Kind::real, .real = std::strtold(field.digits().c_str(), nullptr)};
    } else {
        value = {Value::Kind::integer, field.as<Int128>()};
    }
}

Value value_of(std::optional<std::int64_t> number) { return number ? Value{Value::Kind::integer, *number} : Value{}; }

Value value_of(const std::optional<std::string>& text) {
    return text ? Value{.kind = Value::Kind::text, .text = *text} : Value{};
}

void read(const ValueSource& source, const EventView& event, const EventOwner* owner, Reading& reading) {
    switch (source.from) {
        case ValueSource::From::constant: reading.value = source.constant; break;
        case ValueSource::From::stream: reading.value = {Value::Kind::integer, event.stream().id}; break;
        case ValueSource::From::file: reading.value = {.kind = Value::Kind::text, .text = event.file()}; break;
        case ValueSource::From::ns:
            if (const std::optional<Int128> ns = event.wide_ns()) reading.value = {Value::Kind::integer, *ns};
            break;
        case ValueSource::From::thread_id: reading.value = value_of(owner->thread_id); break;
        case ValueSource::From::thread_name: reading.value = value_of(owner->thread_name); break;
        case ValueSource::From::process_id: reading.value = value_of(owner->process_id); break;
        case ValueSource::From::host: reading.value = value_of(owner->host); break;
        case ValueSource::From::field:
            if (source.route) reading.field = source.route->follow(event.state());
            if (reading.field) read_field(*reading.field, reading);
    }
}

// A constant beside a 32-bit real is rounded as that was, so that `x == 0.1` finds the 0.1 that was recorded.
long double as_real(const Reading& own, const Reading& other) {
    if (own.value.kind == Value::Kind::integer) return static_cast<long double>(own.value.integer);
    const bool is_beside_float = !own.field && other.field && other.field->kind() == FieldKind::floating_point &&
                                 other.field->type().length == 32;
    return is_beside_float ? static_cast<float>(own.value.real) : own.value.real;
}

bool is_satisfied(Kind kind, std::partial_ordering order) {
    switch (kind) {
        case Kind::equal: return order == 0;
        case Kind::unequal: return order != 0;
        case Kind::less: return order < 0;
        case Kind::at_most: return order <= 0;
        case Kind::greater: return order > 0;
        case Kind::at_least: return order >= 0;
        default: return false;
    }
}

bool compare_texts(Kind kind, std::string_view left, std::string_view right) {
    if (kind < Kind::matches) return is_satisfied(kind, left <=> right);
    return matches(std::string{right}, std::string{left}) == (kind == Kind::matches);
}

// An enumeration or a bit map equals each of its labels.
bool compare_labels(Kind kind, const Reading& labelled, std::string_view text) {
    if (!labelled.field || !labelled.field->type().mappings || (kind >= Kind::less && kind <= Kind::at_least))
        return false;
    const Kind sought = kind < Kind::matches ? Kind::equal : Kind::matches;
    const auto is_sought = [&](std::string_view label) { return compare_texts(sought, label, text); };
    return std::ranges::any_of(labelled.field->labels(), is_sought) == (kind == sought);
}

bool compare(Kind kind, const Reading& left, const Reading& right) {
    const Value &a = left.value, &b = right.value;
    if (a.kind == Value::Kind::integer && b.kind == Value::Kind::integer) [[likely]]
        return is_satisfied(kind, a.integer <=> b.integer);
    if (a.kind == Value::Kind::text && b.kind == Value::Kind::text) return compare_texts(kind, a.text, b.text);
    if (b.kind == Value::Kind::text) return compare_labels(kind, left, b.text);
    if (a.kind == Value::Kind::text) return kind < Kind::matches && compare_labels(kind, right, a.text);
    const auto is_number = [](const Value& value) {
        return value.kind == Value::Kind::integer || value.kind == Value::Kind::real;
    };
    return is_number(a) && is_number(b) && is_satisfied(kind, as_real(left, right) <=> as_real(right, left));
}

}  // namespace

bool Condition::holds(const EventView& event, const EventOwner* owner) const {
    const auto part_holds = [&](const Condition& part) { return part.holds(event, owner); };
    if (kind == Kind::any_of) return std::ranges::any_of(parts, part_holds);
    if (kind == Kind::all_of) return std::ranges::all_of(parts, part_holds);
    if (kind == Kind::negation) return !parts.front().holds(event, owner);

    Reading first, second;
    read(left, event, owner, first);
    if (kind == Kind::has) return first.value.kind != Value::Kind::none;
    if (kind == Kind::is_true) return first.value.integer != 0 || first.value.real != 0 || !first.value.text.empty();
    read(right, event, owner, second);
    return compare(kind, first, second);
}

}  // namespace weft::reader
