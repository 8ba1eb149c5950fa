#include "metadata/tsdl/attributes.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "schema/uuid.hpp"
#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

std::string spelling_of(const Attribute& attribute) {
    return attribute.kind == Attribute::number ? fmt::to_string(attribute.number_value) : attribute.text_value;
}

}  // namespace

std::vector<std::string> parse_path(Lexer& lexer, std::string_view what) {
    std::vector<std::string> path;
    do {
        check_depth(path.size(), lexer.position());
        path.emplace_back(lexer.take_word(what));
    } while (lexer.accept(".") || lexer.accept("->"));
    return path;
}

void parse_value(Lexer& lexer, Attribute& attribute, Diagnostics& diagnostics) {
    attribute.value_position = lexer.position();
    if (lexer.peek().kind == Token::text) {
        attribute.kind = Attribute::text;
        attribute.text_value = lexer.take_text();
    } else if (lexer.peek().kind == Token::word) {
        attribute.kind = Attribute::words;
        attribute.text_value = fmt::to_string(fmt::join(parse_path(lexer, "a name"), "."));
    } else {
        try {
            attribute.number_value = lexer.take_signed_number("a value");
            attribute.is_hexadecimal =
                lexer.taken_since(attribute.value_position).find_first_of("xX") != std::string_view::npos;
        } catch (const Error& error) {
            if (lexer.peek().kind != Token::number) throw;
            diagnostics.violation(error.position, error.message, error.hint);
            lexer.take();
            attribute.kind = Attribute::text;
            attribute.text_value = lexer.taken_since(attribute.value_position);
        }
    }
}

void Attributes::refuse(std::string_view name, const Error& error) {
    if (!is_remark(name)) throw Error{error};
    diagnostics_.ignore(error);
}

const Attribute* Attributes::find(std::string_view name) {
    Attribute* found = nullptr;
    for (Attribute& attribute : all_) {
        if (attribute.name != name) continue;
        if (found != nullptr && !attribute.used) {
            const bool agree =
                spelling_of(*found) == spelling_of(attribute) && found->type_value == attribute.type_value;
            if (!agree && !is_remark(name)) throw given_twice(name, attribute.position);
            diagnostics_.violation(attribute.position, fmt::format("`{}` is given twice", name),
                                   "the last one is used");
        }
        attribute.used = true;
        found = &attribute;
    }
    asked_.add(name, found != nullptr);
    return found;
}

const Attribute* Attributes::find(std::string_view name, std::initializer_list<Attribute::Kind> kinds,
                                  std::string_view what) {
    const Attribute* attribute = find(name);
    if (attribute == nullptr || std::ranges::count(kinds, attribute->kind) != 0) return attribute;
    refuse(name, {attribute->value_position, fmt::format("`{}` is not {}", name, what)});
    return nullptr;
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
    const Attribute* attribute = find(name);
    if (const auto spelled = attribute != nullptr && attribute->kind == Attribute::text
                                 ? exact_integer(attribute->text_value)
                                 : std::nullopt) {
        diagnostics_.violation(attribute->value_position, fmt::format("`{}` must be a plain integer", name),
                               fmt::format("write {}", *spelled));
        return spelled;
    }
    attribute = find(name, {Attribute::number}, "an integer");
    return attribute != nullptr ? std::optional{attribute->number_value} : std::nullopt;
}

std::optional<std::uint64_t> Attributes::unsigned_number(std::string_view name) {
    const std::optional<Int128> value = signed_number(name);
    if (!value) return std::nullopt;
    if (*value >= 0) return static_cast<std::uint64_t>(*value);
    refuse(name, {position_of(name), fmt::format("`{}` cannot be negative", name)});
    return std::nullopt;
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
    const std::string spelling = spelling_of(*attribute);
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
    refuse(name, {attribute->value_position, fmt::format("`{}` cannot be `{}`", name, spelling),
                  fmt::format("use one of `{}`", fmt::join(usual, "`, `"))});
    return std::nullopt;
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

void Attributes::finish(Draft* type) {
    for (const Attribute& attribute : all_) {
        if (attribute.used) continue;
        const Stray stray{attribute.name, attribute.position, spelling_of(attribute),
                          attribute.kind == Attribute::type};
        std::string hint = asked_.excuse(stray, type);
        diagnostics_.warning(attribute.position,
                             fmt::format("`{}` has no attribute `{}`, so it is ignored", block_, attribute.name),
                             std::move(hint));
    }
}

}  // namespace weft::metadata
