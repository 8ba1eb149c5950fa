// An expression as it stands for one event class: its fields are found, and what the class alone decides is decided.
#pragma once

#include <weft/event_view.hpp>

#include <optional>
#include <vector>

#include "reader/select/expression.hpp"
#include "reader/select/field_route.hpp"
#include "reader/select/owners.hpp"

namespace weft::reader {

struct Value {
    enum class Kind : std::uint8_t { none, integer, real, text, composite };

    Kind kind = Kind::none;
    Int128 integer = 0;
    long double real = 0;  // holds every 64-bit integer too
    std::string_view text;
};

struct ValueSource {
    enum class From : std::uint8_t { constant, field, ns, stream, file, thread_id, thread_name, process_id, host };

    From from = From::constant;
    Value constant;  // its text belongs to the expression or the schema
    std::optional<FieldRoute> route;
};

struct Condition {
    // An empty `all_of` always holds, and an empty `any_of` never does.
    Expression::Kind kind = Expression::Kind::all_of;
    std::vector<Condition> parts;
    ValueSource left, right;

    static Condition constant(bool holds) { return {holds ? Expression::Kind::all_of : Expression::Kind::any_of}; }
    bool is_constant() const { return kind <= Expression::Kind::all_of && parts.empty(); }
    bool is_never() const { return kind == Expression::Kind::any_of && parts.empty(); }

    // A condition on constants alone does not look at the event. `owner` may be null unless the condition asks about
    // it.
    bool holds(const EventView& event, const EventOwner* owner) const;
};

}  // namespace weft::reader
