#include "metadata/tsdl_attributes.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "metadata/suggest.hpp"
#include "schema/uuid.hpp"

namespace weft::metadata {

std::vector<std::string> parse_path(Lexer& lexer, std::string_view what) {
    std::vector<std::string> path;
    do {
        check_depth(path.size(), lexer.position());
        path.emplace_back(lexer.take_word(what));
    } while (lexer.accept(".") || lexer.accept("->"));
    return path;
}

void parse_value(Lexer& lexer, Attribute& attribute) {
    attribute.value_position = lexer.position();
    if (lexer.peek().kind == Token::text) {
        attribute.kind = Attribute::text;
        attribute.text_value = lexer.take_text();
    } else if (lexer.peek().kind == Token::word) {
        attribute.kind = Attribute::words;
        attribute.text_value = fmt::to_string(fmt::join(parse_path(lexer, "a name"), "."));
    } else {
        attribute.number_value = lexer.take_signed_number("a value");
        attribute.is_hexadecimal =
            lexer.taken_since(attribute.value_position).find_first_of("xX") != std::string_view::npos;
    }
}

const Attribute* Attributes::find(std::string_view name) {
    asked_.push_back(name);
    Attribute* found = nullptr;
    for (Attribute& attribute : all_) {
        if (attribute.name != name) continue;
        if (found != nullptr && !attribute.used) {
            diagnostics_.violation(attribute.position, fmt::format("`{}` is given twice", name),
                                   "the last one is used");
        }
        attribute.used = true;
        found = &attribute;
    }
    return found;
}

const Attribute* Attributes::find(std::string_view name, std::initializer_list<Attribute::Kind> kinds,
                                  std::string_view what) {
    const Attribute* attribute = find(name);
    if (attribute != nullptr && std::ranges::count(kinds, attribute->kind) == 0) {
        throw Error{attribute->value_position, fmt::format("`{}` must be {}", name, what)};
    }
    return attribute;
}

const Attribute& Attributes::require(std::string_view name) {
    if (const Attribute* attribute = find(name)) return *attribute;
    Suggestion suggestion{name};
    for (const Attribute& attribute : all_) {
        suggestion.offer(attribute.name);
        if (suggestion.hint().empty()) continue;
        throw Error{attribute.position, fmt::format("this `{}` has no `{}`", block_, name),
                    fmt::format("is `{}` misspelt?", attribute.name)};
    }
    throw Error{position_, fmt::format("this `{}` has no `{}`", block_, name)};
}

std::optional<Int128> Attributes::signed_number(std::string_view name) {
    const Attribute* attribute = find(name, {Attribute::number}, "an integer");
    return attribute != nullptr ? std::optional{attribute->number_value} : std::nullopt;
}

std::optional<std::uint64_t> Attributes::unsigned_number(std::string_view name) {
    const std::optional<Int128> value = signed_number(name);
    if (!value) return std::nullopt;
    if (*value < 0) throw Error{position_of(name), fmt::format("`{}` cannot be negative", name)};
    return static_cast<std::uint64_t>(*value);
}

std::uint64_t Attributes::required_number(std::string_view name) {
    require(name);
    return unsigned_number(name).value_or(0);
}

std::optional<std::string> Attributes::text(std::string_view name) {
    const Attribute* attribute = find(name, {Attribute::text, Attribute::words}, "a string");
    return attribute != nullptr ? std::optional{attribute->text_value} : std::nullopt;
}

std::optional<Uuid> Attributes::uuid(std::string_view name) {
    const std::optional<std::string> spelling = text(name);
    if (!spelling) return std::nullopt;
    const std::optional<Uuid> value = parse_uuid(*spelling);
    if (!value) {
        diagnostics_.violation(position_of(name), "this is not a UUID", "one has 8-4-4-4-12 hexadecimal digits");
    }
    return value;
}

std::optional<int> Attributes::choice(std::string_view name, std::span<const Choice> choices) {
    const Attribute* attribute = find(name, {Attribute::words, Attribute::text, Attribute::number}, "a word");
    if (attribute == nullptr) return std::nullopt;
    const std::string spelling =
        attribute->kind == Attribute::number ? fmt::to_string(attribute->number_value) : attribute->text_value;
    auto found = std::ranges::find(choices, spelling, &Choice::spelling);
    if (found != choices.end() && attribute->kind != Attribute::text) return found->value;

    found = std::ranges::find_if(
        choices, [&](const Choice& choice) { return strcasecmp(choice.spelling.data(), spelling.c_str()) == 0; });
    if (found != choices.end()) {
        diagnostics_.violation(
            attribute->value_position,
            fmt::format("this value of `{}` is spelled `{}`, without quotes", name, found->spelling));
        return found->value;
    }
    std::vector<std::string_view> usual;  // the first spelling of each value
    for (std::size_t i = 0; i < choices.size(); ++i) {
        if (i == 0 || choices[i].value != choices[i - 1].value) usual.push_back(choices[i].spelling);
    }
    throw Error{attribute->value_position, fmt::format("`{}` cannot be `{}`", name, spelling),
                fmt::format("use one of `{}`", fmt::join(usual, "`, `"))};
}

std::optional<bool> Attributes::boolean(std::string_view name) {
    static constexpr Choice choices[] = {{"true", 1}, {"TRUE", 1}, {"1", 1}, {"false", 0}, {"FALSE", 0}, {"0", 0}};
    const std::optional<int> value = choice(name, choices);
    return value ? std::optional{*value != 0} : std::nullopt;
}

DraftPtr Attributes::type(std::string_view name) {
    const Attribute* attribute = find(name, {Attribute::type}, "a type, given with `:=`");
    return attribute != nullptr ? attribute->type_value : nullptr;
}

void Attributes::finish() {
    std::size_t unknown = 0;
    for (const Attribute& attribute : all_) {
        if (attribute.used || ++unknown > 10) continue;
        Suggestion suggestion{attribute.name};
        for (const std::string_view known : asked_) suggestion.offer(known);
        diagnostics_.warning(attribute.position,
                             fmt::format("`{}` has no attribute `{}`, so it is ignored", block_, attribute.name),
                             suggestion.hint());
    }
}

}  // namespace weft::metadata
