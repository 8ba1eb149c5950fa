#include "metadata/ctf2_object.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "metadata/suggest.hpp"

namespace weft::metadata {
namespace {

std::string name_of(const Json& value) { return value.key.empty() ? "this value" : fmt::format("`{}`", value.key); }

}  // namespace

const Json& expect(const Json& value, Json::Kind kind) {
    constexpr std::string_view names[] = {"null",     "a boolean", "a 64-bit integer", "a real number",
                                          "a string", "an array",  "an object"};
    if (value.kind != kind)
        throw Error{value.position,
                    fmt::format("{} must be {}, not {}", name_of(value), names[kind], names[value.kind])};
    return value;
}

std::uint64_t unsigned_of(const Json& value) {
    if (expect(value, Json::integer).number < 0) throw Error{value.position, name_of(value) + " cannot be negative"};
    return static_cast<std::uint64_t>(value.number);
}

std::size_t choice_of(const Json& value, std::span<const std::string_view> choices) {
    const auto found = std::ranges::find(choices, expect(value, Json::string).text);
    if (found != choices.end()) return found - choices.begin();
    Suggestion suggestion{value.text};
    for (const std::string_view choice : choices) suggestion.offer(choice);
    const std::string hint = suggestion.hint();
    throw Error{value.position, fmt::format("{} cannot be \"{}\"", name_of(value), value.text),
                hint.empty() ? fmt::format("use one of `{}`", fmt::join(choices, "`, `")) : hint};
}

const Json* Object::find(std::string_view name) {
    asked_.push_back(name);
    const auto found = std::ranges::find(json_.items, name, &Json::key);
    return found == json_.items.end() ? nullptr : &*found;
}

const Json* Object::find(std::string_view name, Json::Kind kind) {
    const Json* value = find(name);
    return value != nullptr ? &expect(*value, kind) : nullptr;
}

const Json& Object::require(std::string_view name) {
    const Json* value = find(name);
    if (value == nullptr) throw Error{position(), fmt::format("this object has no `{}`", name)};
    return *value;
}

std::optional<std::uint64_t> Object::unsigned_number(std::string_view name) {
    const Json* value = find(name);
    return value != nullptr ? std::optional{unsigned_of(*value)} : std::nullopt;
}

std::string Object::text(std::string_view name) {
    const Json* value = find(name, Json::string);
    return value != nullptr ? value->text : "";
}

Identity Object::identity() { return {text("namespace"), text("name"), text("uid")}; }

void Object::note_draft(Position position) {
    diagnostics_.violation(position, "this is the spelling of a draft of CTF 2, not of the final version");
}

const Json* Object::find_in_draft(std::string_view name) {
    const Json* value = find(name);
    if (value != nullptr) note_draft(value->position);
    return value;
}

const Json* Object::take_attributes() {
    // An extension may change how data is decoded, and none is known.
    if (const Json* extensions = find("extensions", Json::object);
        extensions != nullptr && !extensions->items.empty()) {
        const Json& first = extensions->items.front();
        throw Error{first.position, fmt::format("Weft does not know the extensions of `{}`", first.key)};
    }
    const Json* attributes = find("attributes");
    if (attributes == nullptr) attributes = find_in_draft("user-attributes");
    if (attributes == nullptr || attributes->kind == Json::object) return attributes;
    diagnostics_.violation(attributes->position, name_of(*attributes) + " must be an object");
    return nullptr;
}

void Object::finish() {
    std::size_t unknown = 0;
    for (const Json& property : json_.items) {
        if (std::ranges::count(asked_, property.key) != 0 || ++unknown > 10) continue;
        Suggestion suggestion{property.key};
        for (const std::string_view known : asked_) suggestion.offer(known);
        diagnostics_.violation(property.position,
                               fmt::format("the property `{}` is unknown here, so it is ignored", property.key),
                               suggestion.hint());
    }
}

}  // namespace weft::metadata
