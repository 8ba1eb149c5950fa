#include "metadata/tsdl/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "schema/unicode.hpp"

namespace weft::metadata {
namespace {

// Text that was pasted from a page or a document has these.
constexpr std::string_view no_break_space = "\xC2\xA0";

constexpr Int128 past_64_bits = Int128{1} << 64;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c & 0x80) != 0;
}

// Takes up to `most` digits from the front of `rest`, fewer if the value would pass `largest`.
std::optional<std::uint32_t> take_digits(std::string_view& rest, int base, std::size_t most, std::uint32_t largest) {
    for (most = std::min(most, rest.size()); most > 0; --most) {
        std::uint32_t value = 0;
        const auto [end, error] = std::from_chars(rest.data(), rest.data() + most, value, base);
        if (error != std::errc{}) break;
        if (value > largest) continue;
        rest.remove_prefix(end - rest.data());
        return value;
    }
    return std::nullopt;
}

// Undoes the escape whose backslash came just before `rest`.
bool take_escape(std::string_view& rest, std::string& text) {
    constexpr std::string_view letters = "abfnrtv\\'\"?", meanings = "\a\b\f\n\r\t\v\\'\"?";
    const char kind = rest.front();
    std::string_view after = rest.substr(1);
    std::optional<std::uint32_t> code;
    if (const std::size_t simple = letters.find(kind); simple != std::string_view::npos) {
        code = meanings[simple];
    } else if (kind == 'x') {
        code = take_digits(after, 16, 3, 0xFF);
    } else if (kind == 'u' || kind == 'U') {
        code = take_digits(after, 16, kind == 'u' ? 4 : 8, 0x10FFFF);
    } else {
        after = rest;
        code = take_digits(after, 8, 3, 0xFF);
    }
    if (!code) return false;
    if (kind == 'u' || kind == 'U') {
        append_utf8(text, *code);
    } else {
        text += static_cast<char>(*code);
    }
    rest = after;
    return true;
}

}  // namespace

bool is_reserved(std::string_view word) {
    constexpr std::string_view words[] = {"align",  "callsite",       "clock",     "enum",    "env",
                                          "event",  "floating_point", "integer",   "stream",  "string",
                                          "struct", "trace",          "typealias", "typedef", "variant"};
    return std::ranges::find(words, word) != std::end(words);
}

bool is_c_type_word(std::string_view word) {
    constexpr std::string_view words[] = {"char",   "const",    "double", "float", "int",      "long",      "short",
                                          "signed", "unsigned", "void",   "_Bool", "_Complex", "_Imaginary"};
    return std::ranges::find(words, word) != std::end(words);
}

void Lexer::restart_at(Position position) {
    taken_end_ = position;
    scan();
}

// Stops at a comment that never ends.
Position Lexer::skip_blanks(Position at) const {
    while (at < text_.size()) {
        const char c = text_[at];
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            ++at;
        } else if (c == no_break_space[0] && text_.substr(at, 2) == no_break_space) {
            diagnostics_.violation(at, "this is a no-break space, which is no blank in TSDL");
            at += no_break_space.size();
        } else if (c == '/' && text_.substr(at, 2) == "//") {
            at = std::min(text_.find_first_of("\r\n", at), text_.size());
        } else if (c == '/' && text_.substr(at, 2) == "/*") {
            const std::size_t close = text_.find("*/", at + 2);
            if (close == std::string_view::npos) break;
            at = close + 2;
        } else {
            break;
        }
    }
    return at;
}

void Lexer::scan() {
    const Position start = skip_blanks(taken_end_);
    const std::string_view rest = text_.substr(start);
    const auto found = [&](Token::Kind kind, std::size_t size) { token_ = {kind, rest.substr(0, size), start}; };
    if (rest.empty()) return found(Token::end, 0);

    const std::size_t quote = rest.starts_with("L\"") || rest.starts_with("L'") ? 1 : 0;
    if (rest[quote] == '"' || rest[quote] == '\'') {
        std::size_t at = quote + 1;
        while (at < rest.size() && rest[at] != rest[quote] && rest[at] != '\n') at += rest[at] == '\\' ? 2 : 1;
        const bool closed = at < rest.size() && rest[at] == rest[quote];
        return found(closed ? Token::text : Token::invalid, at + 1);
    }
    if (is_word_character(rest[0])) {
        // TSDL has no real numbers, but `1.5` is one mistake and so one token.
        const auto is_decimal_point = [&](std::size_t at) {
            return rest[at] == '.' && is_digit(rest[0]) && at + 1 < rest.size() && is_digit(rest[at + 1]);
        };
        std::size_t size = 1;
        while (size < rest.size() && (is_word_character(rest[size]) || is_decimal_point(size)) &&
               (rest[size] != no_break_space[0] || rest.substr(size, 2) != no_break_space))
            ++size;
        return found(is_digit(rest[0]) ? Token::number : Token::word, size);
    }
    if (rest.starts_with("/*")) return found(Token::invalid, rest.size());
    if (rest.starts_with("...")) return found(Token::symbol, 3);
    if (rest.starts_with(":=") || rest.starts_with("->")) return found(Token::symbol, 2);
    found(rest[0] > ' ' && rest[0] < 0x7F ? Token::symbol : Token::invalid, 1);
}

Token Lexer::take() {
    const Token taken = token_;
    restart_at(taken.position + taken.spelling.size());
    return taken;
}

bool Lexer::accept(std::string_view spelling) {
    if (!at(spelling)) return false;
    take();
    return true;
}

void Lexer::expect(std::string_view spelling) {
    if (accept(spelling)) return;
    // A semicolon is missed at the end of a line, not at the start of the next.
    if (spelling == ";" && token_.kind != Token::invalid && token_.kind != Token::end) {
        throw Error{taken_end_, fmt::format("expected `;` before `{}`", token_.spelling)};
    }
    fail_expecting(fmt::format("`{}`", spelling));
}

void Lexer::end_statement() {
    if (accept(";")) return;
    const bool is_on_next_line = text_.substr(taken_end_, position() - taken_end_).find('\n') != std::string_view::npos;
    if (!at("}") && (token_.kind != Token::word || !is_on_next_line)) return expect(";");
    diagnostics_.violation(taken_end_, "a semicolon is missing here");
}

void Lexer::fail_expecting(std::string_view what) const {
    const std::string_view found = token_.spelling;
    if (token_.kind == Token::end) {
        throw Error{taken_end_, fmt::format("the metadata ends where {} is due", what), "was the file cut short?"};
    }
    if (token_.kind != Token::invalid) throw Error{position(), fmt::format("expected {}, not `{}`", what, found)};
    if (found.starts_with("/*")) throw Error{position(), "this comment never ends", "was the file cut short?"};
    if (found[0] > ' ' && found[0] < 0x7F) throw Error{position(), "this string has no closing quote"};
    throw Error{position(), fmt::format("byte 0x{:02X} is not text", int{found[0]})};
}

std::string_view Lexer::take_word(std::string_view what) {
    if (token_.kind != Token::word) fail_expecting(what);
    if (std::ranges::any_of(token_.spelling, [](char c) { return (c & 0x80) != 0; })) {
        diagnostics_.violation(position(), "a name may hold only ASCII letters, digits and underscores");
    }
    return take().spelling;
}

Int128 Lexer::magnitude(std::string_view what) const {
    if (token_.kind != Token::number) fail_expecting(what);
    std::string_view digits = token_.spelling.substr(0, token_.spelling.find_last_not_of("uUlL") + 1);
    int base = digits.starts_with('0') ? 8 : 10;
    if (base == 8 && digits.size() > 2 && !is_digit(digits[1])) {
        const int letter = digits[1] | 0x20;
        base = letter == 'x' ? 16 : letter == 'b' ? 2 : base;
        if (base != 8) digits.remove_prefix(2);
        if (base == 2) diagnostics_.violation(position(), "TSDL has no binary numbers");
    }
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) {
        throw Error{position(), fmt::format("`{}` is not an integer", token_.spelling),
                    base == 8 ? "a leading 0 means octal" : ""};
    }
    return error == std::errc{} ? value : past_64_bits;
}

Int128 Lexer::take_magnitude(std::string_view what, Int128 largest) {
    const Int128 value = magnitude(what);
    if (value > largest) throw Error{position(), "this number does not fit in 64 bits"};
    take();
    return value;
}

bool Lexer::take_minus() { return !accept("+") && accept("-"); }

std::uint64_t Lexer::take_number(std::string_view what) {
    return static_cast<std::uint64_t>(take_magnitude(what, past_64_bits - 1));
}

Int128 Lexer::take_signed_number(std::string_view what) {
    return take_minus() ? -take_magnitude(what, past_64_bits / 2) : take_number(what);
}

Int128 Lexer::take_label_value() {
    const int sign = take_minus() ? -1 : 1;
    return sign * take_magnitude("an integer", past_64_bits);
}

std::string Lexer::take_text() {
    const Token token = take();
    std::string_view rest = token.spelling.substr(token.spelling.starts_with('L') ? 2 : 1);
    rest.remove_suffix(1);
    if (rest.find('\0') != std::string_view::npos)
        diagnostics_.violation(token.position, "this string holds a NUL byte");
    std::string text;
    for (std::size_t escape = 0; (escape = rest.find('\\')) != std::string_view::npos;) {
        text += rest.substr(0, escape);
        rest.remove_prefix(escape + 1);
        if (take_escape(rest, text)) continue;
        diagnostics_.violation(token.position, "this string has an unknown escape", "write a backslash as `\\\\`");
        text += '\\';
    }
    text += rest;
    text.resize(std::min(text.size(), text.find('\0')));
    return text;
}

}  // namespace weft::metadata
