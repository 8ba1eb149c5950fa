#include "reader/select/expression.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <charconv>
#include <optional>
#include <stdexcept>

#include "schema/limits.hpp"
#include "schema/unicode.hpp"

namespace weft::reader {
namespace {

using Kind = Expression::Kind;

// A longer spelling comes before its prefix.
constexpr std::pair<std::string_view, Kind> comparisons[] = {
    {"==", Kind::equal},   {"!=", Kind::unequal},  {"<>", Kind::unequal}, {"!~", Kind::mismatches},
    {"<=", Kind::at_most}, {">=", Kind::at_least}, {"=", Kind::equal},    {"<", Kind::less},
    {">", Kind::greater},  {"~", Kind::matches},
};

// The curly ones come from text that was pasted from a document.
constexpr std::pair<std::string_view, std::string_view> quotes[] = {
    {"\"", "\""}, {"'", "'"}, {"\u201C", "\u201D"}, {"\u2018", "\u2019"}};
constexpr std::string_view no_break_space = "\u00A0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) { return is_digit(c) || c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); }

class Parser {
public:
    explicit Parser(std::string_view text) : text_(text) {}

    Expression parse() {
        Expression whole = any_of();
        if (!rest().empty()) fail("a comparison, `and` or `or`");
        return whole;
    }

private:
    Expression any_of() { return chain(Kind::any_of, "or", "||", &Parser::all_of); }
    Expression all_of() { return chain(Kind::all_of, "and", "&&", &Parser::term); }

    Expression chain(Kind kind, std::string_view word, std::string_view sign, Expression (Parser::*part)()) {
        Expression joined{kind};
        do {
            joined.parts.push_back((this->*part)());
        } while (take_word(word) || take(sign));
        if (joined.parts.size() > 1) return joined;
        return std::move(joined.parts.front());
    }

    Expression term() {
        if (++depth_ > limits::nesting_depth) refuse(fmt::format("this is nested over {} deep", limits::nesting_depth));
        Expression parsed;
        if (take_word("not") || take("!")) {
            parsed.kind = Kind::negation;
            parsed.parts.push_back(term());
        } else if (take("(")) {
            parsed = any_of();
            expect(")");
        } else {
            parsed = comparison();
        }
        --depth_;
        return parsed;
    }

    Expression comparison() {
        const Operand left = operand();
        if (strcasecmp(left.typed.c_str(), "has") == 0 && take("(")) {
            rest();
            const FieldPath field = path();
            expect(")");
            return {Kind::has, {}, {field, field.typed}};
        }
        for (const auto& [sign, kind] : comparisons) {
            if (take(sign)) return {kind, {}, left, operand(kind >= Kind::matches)};
        }
        if (take_word("in")) return list(left, Kind::any_of, Kind::equal);
        if (take_word("not")) {
            if (!take_word("in")) fail("`in`");
            return list(left, Kind::all_of, Kind::unequal);
        }
        if (!std::holds_alternative<FieldPath>(left.value)) fail("a comparison such as `==`");
        return {Kind::is_true, {}, left};
    }

    Expression list(const Operand& left, Kind joined_by, Kind compared_by) {
        Expression joined{joined_by};
        expect("(");
        do {
            joined.parts.push_back({compared_by, {}, left, operand()});
        } while (take(","));
        expect(")");
        return joined;
    }

    Operand operand(bool is_glob = false) {
        const std::string_view from = rest();
        Operand parsed;
        if (std::optional<std::string> text = quoted(is_glob)) {
            parsed.value = std::move(*text);
        } else if (!from.empty() && (is_digit(from[0]) || from[0] == '-' || from[0] == '+' || from[0] == '.')) {
            number(parsed);
        } else if (const bool is_true = take_word("true"); is_true || take_word("false")) {
            parsed.value = Int128{is_true ? 1 : 0};
        } else {
            parsed.value = path();
        }
        parsed.typed = from.substr(0, text_.data() + at_ - from.data());
        return parsed;
    }

    std::optional<std::string> quoted(bool is_glob) {
        for (const auto& [opening, closing] : quotes) {
            const std::size_t start = at_;
            if (!take(opening)) continue;
            std::string text;
            while (at_ < text_.size() && !text_.substr(at_).starts_with(closing))
                take_character(closing, is_glob, text);
            if (take(closing)) return text;
            at_ = start;
            refuse("this quote is never closed");
        }
        return std::nullopt;
    }

    // Reads the escapes of Weft's text and JSON. Any other backslash stays, and so does one that keeps a glob's `?`.
    void take_character(std::string_view closing, bool is_glob, std::string& text) {
        constexpr std::string_view letters = "\\'\"?abefnrtv", meanings = "\\'\"?\a\b\x1B\f\n\r\t\v";
        const char first = text_[at_++];
        const std::string_view next = text_.substr(at_);
        if (first != '\\' || next.empty() || (is_glob && next[0] == '?')) return text.push_back(first);
        const std::size_t digits = next[0] == 'x' ? 2 : next[0] == 'u' ? 4 : 0;
        std::uint32_t code = 0;
        if (const std::size_t letter = letters.find(next[0]); letter != letters.npos || next.starts_with(closing)) {
            text += letter != letters.npos ? meanings[letter] : next[0];
            ++at_;
        } else if (digits != 0 && next.size() > digits &&
                   std::from_chars(&next[1], &next[1] + digits, code, 16).ptr == &next[1] + digits) {
            digits == 2 ? text.push_back(static_cast<char>(code)) : append_utf8(text, code);
            at_ += 1 + digits;
        } else {
            text += first;
        }
    }

    void number(Operand& parsed) {
        const std::size_t start = at_;
        const bool is_negative = take("-");
        if (!is_negative) take("+");
        std::string digits;
        for (; at_ < text_.size(); ++at_) {
            const char c = text_[at_];
            const bool is_exponent_sign = (c == '-' || c == '+') && digits.ends_with('e') && !digits.starts_with("0x");
            if (!is_in_word(c) && c != '.' && !is_exponent_sign) break;
            if (c != '_') digits += static_cast<char>(c >= 'A' && c <= 'Z' ? c | ' ' : c);
        }
        const int base = digits.starts_with("0x")   ? 16
                         : digits.starts_with("0o") ? 8
                         : digits.starts_with("0b") ? 2
                                                    : 10;
        const char* const end = digits.data() + digits.size();
        const auto is_whole = [end](std::from_chars_result result) {
            return result.ec == std::errc{} && result.ptr == end;
        };
        std::uint64_t integer = 0;
        double real = 0;
        if (is_whole(std::from_chars(digits.data() + (base == 10 ? 0 : 2), end, integer, base))) {
            parsed.value = is_negative ? -Int128{integer} : Int128{integer};
        } else if (is_whole(std::from_chars(digits.data(), end, real))) {
            parsed.value = is_negative ? -real : real;
        } else {
            const std::string_view typed = text_.substr(start, at_ - start);
            at_ = start;
            refuse(fmt::format("`{}` is not a number; text goes in quotes", typed));
        }
    }

    FieldPath path() {
        const std::size_t start = at_;
        FieldPath field{{name()}};
        while (at_ < text_.size() && (text_[at_] == '.' || text_[at_] == '[')) {
            if (text_[at_++] == '.') {
                field.steps.emplace_back(name());
                continue;
            }
            std::uint64_t index = 0;
            const auto [end, error] = std::from_chars(rest().data(), text_.data() + text_.size(), index);
            if (error != std::errc{}) fail("an index");
            at_ = end - text_.data();
            expect("]");
            field.steps.emplace_back(index);
        }
        field.typed = text_.substr(start, at_ - start);
        return field;
    }

    std::string name() {
        const std::size_t start = at_;
        if (text_.substr(at_).starts_with('`')) {
            const std::size_t end = text_.find('`', start + 1);
            if (end == std::string_view::npos) refuse("this quote is never closed");
            at_ = end + 1;
            return std::string{text_.substr(start + 1, end - start - 1)};
        }
        while (at_ < text_.size() && (is_in_word(text_[at_]) || (text_[at_] & 0x80) != 0) &&
               !text_.substr(at_).starts_with(no_break_space))
            ++at_;
        if (at_ == start) fail("a field, a number or text in quotes");
        return std::string{text_.substr(start, at_ - start)};
    }

    // What is left, after any space.
    std::string_view rest() {
        for (;; at_ += no_break_space.size()) {
            at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
            if (!text_.substr(at_).starts_with(no_break_space)) break;
        }
        return text_.substr(at_);
    }

    bool take(std::string_view sign) {
        const bool is_there = rest().starts_with(sign);
        if (is_there) at_ += sign.size();
        return is_there;
    }

    bool take_word(std::string_view word) {
        const std::string_view left = rest();
        const bool is_there = left.size() >= word.size() && strncasecmp(left.data(), word.data(), word.size()) == 0 &&
                              (left.size() == word.size() || !is_in_word(left[word.size()]));
        if (is_there) at_ += word.size();
        return is_there;
    }

    void expect(std::string_view sign) {
        if (!take(sign)) fail(fmt::format("`{}`", sign));
    }

    [[noreturn]] void fail(std::string_view expected) {
        const std::string_view found = rest().substr(0, std::min<std::size_t>(rest().find(' '), 20));
        const bool is_bare_text = at_ != 0 && is_in_word(text_[at_ - 1]) && found.find_first_of("*?:/-") == 0;
        refuse(fmt::format(
            "expected {}, but found {}{}", expected, found.empty() ? "the end" : fmt::format("`{}`", found),
            is_bare_text || found.starts_with('*') || found.starts_with('/') ? "; text goes in quotes" : ""));
    }

    [[noreturn]] void refuse(std::string_view cause) const {
        constexpr std::size_t longest_shown = 200;
        throw std::invalid_argument{fmt::format("column {} of `{}{}`: {}", at_ + 1, text_.substr(0, longest_shown),
                                                text_.size() > longest_shown ? "..." : "", cause)};
    }

    std::string_view text_;
    std::size_t at_ = 0, depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text) { return Parser{text}.parse(); }

}  // namespace weft::reader
