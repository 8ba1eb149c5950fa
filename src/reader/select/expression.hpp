// The language of `--where`, parsed but not yet tied to any trace. docs/reading.md has its grammar.
#pragma once

#include <weft/schema.hpp>

#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace weft::reader {

struct FieldPath {
    using Step = std::variant<std::string, std::uint64_t>;  // a member's name, or an element's index

    std::vector<Step> steps;  // the first is a name
    std::string typed;
};

struct Operand {
    std::variant<FieldPath, Int128, double, std::string> value;
    std::string typed;
};

struct Expression {
    enum class Kind : std::uint8_t {
        any_of,
        all_of,
        negation,
        has,      // the left operand names a field that the event has
        is_true,  // the left operand is neither zero nor empty
        equal,
        unequal,
        less,
        at_most,
        greater,
        at_least,
        matches,
        mismatches,
    };

    Kind kind = Kind::all_of;
    std::vector<Expression> parts;
    Operand left, right;
};

// Throws std::invalid_argument, with the column.
Expression parse_expression(std::string_view text);

}  // namespace weft::reader
