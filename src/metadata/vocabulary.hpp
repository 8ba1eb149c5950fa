// Judges the properties of a JSON object and the attributes of a TSDL block, which are both called properties here.
// A mistake in one is forgiven if the data reads the same whatever was meant, and is an error if not.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metadata/draft.hpp"

namespace weft::metadata {

// Whether the property only describes, so that no field's place, value or time depends on it.
bool is_remark(std::string_view name);

// The error for a property that is no remark and has two values.
Error given_twice(std::string_view name, Position position);

// The integer that a real number or a quoted one stands for, such as `1e9` or `"8"`, if that is beyond doubt.
std::optional<Int128> exact_integer(std::string_view spelling);

// A property that its object does not have.
struct Stray {
    std::string_view name;
    Position position = nowhere;
    std::string value;  // as text, if it is one word or number
    bool holds_type = false;
};

// The properties that one object may have.
class Vocabulary {
public:
    Vocabulary() { words_.reserve(16); }

    // `name` must outlive this object.
    void add(std::string_view name, bool is_given) { words_.push_back({name, is_given}); }
    bool has(std::string_view name) const;

    // Returns a hint, which may be empty. Throws if the stray may stand for a property that is not given, and would
    // change how data is read. For the alignment of `type` that is not known yet, so the error is left in `type`.
    std::string excuse(const Stray& stray, Draft* type) const;

private:
    struct Word {
        std::string_view name;
        bool is_given = false;
    };

    const Word* meant_by(const Stray& stray) const;

    std::vector<Word> words_;
};

}  // namespace weft::metadata
