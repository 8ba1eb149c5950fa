// One JSON object of CTF 2 metadata, read as the types that its properties must have.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "metadata/ctf2/json.hpp"
#include "metadata/vocabulary.hpp"

namespace weft::metadata {

// Throws unless `value` is of that kind.
const Json& expect(const Json& value, Json::Kind kind);
// An integer that is written as a string or a real number is a violation.
Int128 integer_of(const Json& value, Diagnostics& diagnostics);

class Object {
public:
    Object(const Json& json, Diagnostics& diagnostics) : json_(expect(json, Json::object)), diagnostics_(diagnostics) {}

    Position position() const { return json_.position; }

    // Each of these marks the property as understood. `name` must outlive the object.
    const Json* find(std::string_view name);
    const Json* find(std::string_view name, Json::Kind kind);
    const Json& require(std::string_view name);
    const Json& require(std::string_view name, Json::Kind kind) { return expect(require(name), kind); }
    std::optional<std::uint64_t> unsigned_number(std::string_view name);
    // Of a remark, which is ignored if it is no string.
    std::string text(std::string_view name);
    Identity identity();
    // Hands a remark to `read` if it is given, and ignores it if that throws.
    template <typename Read>
    void read_remark(std::string_view name, const Read& read) {
        if (const Json* value = find(name)) diagnostics_.forgive([&] { read(*value); });
    }

    std::uint64_t unsigned_of(const Json& value);
    // The index of the string among `choices`. Another letter case or other dashes are a violation.
    std::size_t choice_of(const Json& value, std::span<const std::string_view> choices);
    std::size_t choice_of(const Json& value, std::initializer_list<std::string_view> choices) {
        return choice_of(value, std::span{choices.begin(), choices.size()});
    }

    // Neither marks the property, nor makes it one that others may be misspellings of.
    const Json* peek(std::string_view name) const;
    // A property as the draft of CTF 2 spelled it.
    const Json* find_in_draft(std::string_view name);
    void note_draft(Position position);

    // Checks the `attributes` and `extensions` that most objects may have, and returns the former.
    const Json* take_attributes();
    // Reports each property that nothing asked for, and throws for one that may matter. Due before the object is used.
    void finish(Draft* type = nullptr);

private:
    const Json& json_;
    Diagnostics& diagnostics_;
    Vocabulary asked_;
};

}  // namespace weft::metadata
