#include "metadata/ctf2/object.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

std::string name_of(const Json& value) { return value.key.empty() ? "this value" : fmt::format("`{}`", value.key); }

// Its letters and digits, in lower case.
std::string skeleton_of(std::string_view word) {
    std::string skeleton;
    for (const unsigned char c : word) {
        if (c != '-' && c != '_' && c != ' ') skeleton += static_cast<char>(std::tolower(c));
    }
    return skeleton;
}

bool holds_field_class(const Json& value) {
    if (value.kind == Json::array) return !value.items.empty() && holds_field_class(value.items.front());
    return std::ranges::any_of(
        value.items, [](const Json& item) { return item.key == "field-class" || item.key == "member-classes"; });
}

std::string spelling_of(const Json& value) {
    if (value.kind == Json::integer) return fmt::to_string(value.number);
    if (value.kind >= Json::array && value.items.empty()) return value.kind == Json::array ? "[]" : "{}";
    return value.text;
}

}  // namespace

const Json& expect(const Json& value, Json::Kind kind) {
    constexpr std::string_view names[] = {"null",     "a boolean", "a 64-bit integer", "a real number",
                                          "a string", "an array",  "an object"};
    if (value.kind != kind)
        throw Error{value.position,
                    fmt::format("{} must be {}, not {}", name_of(value), names[kind], names[value.kind])};
    return value;
}

Int128 integer_of(const Json& value, Diagnostics& diagnostics) {
    const std::optional<Int128> spelled = value.kind == Json::integer ? std::nullopt : exact_integer(value.text);
    if (!spelled) return expect(value, Json::integer).number;
    diagnostics.violation(value.position, name_of(value) + " must be a plain integer",
                          fmt::format("write {}", *spelled));
    return *spelled;
}

std::uint64_t Object::unsigned_of(const Json& value) {
    const Int128 number = integer_of(value, diagnostics_);
    if (number < 0) throw Error{value.position, name_of(value) + " cannot be negative"};
    return static_cast<std::uint64_t>(number);
}

std::size_t Object::choice_of(const Json& value, std::span<const std::string_view> choices) {
    auto found = std::ranges::find(choices, expect(value, Json::string).text);
    if (found != choices.end()) return found - choices.begin();
    found = std::ranges::find(choices, skeleton_of(value.text), skeleton_of);
    if (found != choices.end()) {
        diagnostics_.violation(value.position, fmt::format("\"{}\" is spelled \"{}\"", value.text, *found));
        return found - choices.begin();
    }
    Suggestion suggestion{value.text};
    for (const std::string_view choice : choices) suggestion.offer(choice);
    const std::string hint = suggestion.hint();
    throw Error{value.position, fmt::format("{} cannot be \"{}\"", name_of(value), value.text),
                hint.empty() ? fmt::format("use one of `{}`", fmt::join(choices, "`, `")) : hint};
}

const Json* Object::peek(std::string_view name) const {
    const Json* found = nullptr;
    for (const Json& property : json_.items) {
        if (property.key != name) continue;
        if (found != nullptr && !is_remark(name) && !same_value(*found, property))
            throw given_twice(name, property.position);
        found = &property;
    }
    return found;
}

const Json* Object::find(std::string_view name) {
    const Json* value = peek(name);
    asked_.add(name, value != nullptr);
    return value;
}

const Json* Object::find(std::string_view name, Json::Kind kind) {
    const Json* value = find(name);
    return value != nullptr ? &expect(*value, kind) : nullptr;
}

const Json& Object::require(std::string_view name) {
    if (const Json* value = find(name)) return *value;
    Suggestion suggestion{name};
    for (const Json& property : json_.items) {
        if (!asked_.has(property.key)) suggestion.offer(property.key);
    }
    throw Error{position(), fmt::format("this object has no `{}`", name),
                suggestion.best().empty() ? "" : fmt::format("is `{}` misspelt?", suggestion.best())};
}

std::optional<std::uint64_t> Object::unsigned_number(std::string_view name) {
    const Json* value = find(name);
    return value != nullptr ? std::optional{unsigned_of(*value)} : std::nullopt;
}

std::string Object::text(std::string_view name) {
    std::string text;
    read_remark(name, [&](const Json& value) { text = expect(value, Json::string).text; });
    return text;
}

Identity Object::identity() { return {text("namespace"), text("name"), text("uid")}; }

void Object::note_draft(Position position) {
    diagnostics_.violation(position, "this is the spelling of a draft of CTF 2, not of the final version");
}

const Json* Object::find_in_draft(std::string_view name) {
    const Json* value = peek(name);
    if (value != nullptr) note_draft(find(name)->position);
    return value;
}

const Json* Object::take_attributes() {
    // An extension may change how data is decoded, and none is known.
    if (const Json* extensions = find("extensions")) {
        if (extensions->items.empty() && extensions->text.empty()) {
            diagnostics_.forgive([&] { expect(*extensions, Json::object); });
        } else {
            const Json& first = expect(*extensions, Json::object).items.front();
            throw Error{first.position, fmt::format("Weft does not know the extensions of `{}`", first.key)};
        }
    }
    const Json* attributes = find("attributes");
    if (attributes == nullptr) attributes = find_in_draft("user-attributes");
    if (attributes == nullptr || attributes->kind == Json::object) return attributes;
    diagnostics_.violation(attributes->position, name_of(*attributes) + " must be an object");
    return nullptr;
}

void Object::finish(Draft* type) {
    for (const Json& property : json_.items) {
        if (asked_.has(property.key)) continue;
        const Stray stray{property.key, property.position, spelling_of(property), holds_field_class(property)};
        std::string hint = asked_.excuse(stray, type);
        diagnostics_.ignore(
            {property.position, fmt::format("the property `{}` is unknown here", property.key), std::move(hint)});
    }
}

}  // namespace weft::metadata
