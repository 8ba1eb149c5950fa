// One JSON object of CTF 2 metadata, read as the types that its properties must have.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "metadata/json.hpp"

namespace weft::metadata {

// Throws unless `value` is of that kind.
const Json& expect(const Json& value, Json::Kind kind);
std::uint64_t unsigned_of(const Json& value);
// The index of the string among `choices`.
std::size_t choice_of(const Json& value, std::span<const std::string_view> choices);
inline std::size_t choice_of(const Json& value, std::initializer_list<std::string_view> choices) {
    return choice_of(value, std::span{choices.begin(), choices.size()});
}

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
    std::string text(std::string_view name);
    Identity identity();

    // A property as the draft of CTF 2 spelled it.
    const Json* find_in_draft(std::string_view name);
    void note_draft(Position position);

    // Checks the `attributes` and `extensions` that most objects may have, and returns the former.
    const Json* take_attributes();
    // Reports each property that nothing asked for.
    void finish();

private:
    const Json& json_;
    Diagnostics& diagnostics_;
    std::vector<std::string_view> asked_;
};

}  // namespace weft::metadata
