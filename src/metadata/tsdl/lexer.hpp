#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "metadata/diagnostics.hpp"

namespace weft::metadata {

struct Token {
    enum Kind : std::uint8_t { word, number, text, symbol, invalid, end };
    Kind kind = end;
    std::string_view spelling;  // quotes included
    Position position = 0;
};

// Cuts TSDL into tokens, one ahead of the parser. A bad token is an error only once the parser needs it.
class Lexer {
public:
    Lexer(std::string_view text, Diagnostics& diagnostics) : text_(text), diagnostics_(diagnostics) { restart_at(0); }

    const Token& peek() const { return token_; }
    bool at(std::string_view spelling) const { return token_.spelling == spelling; }
    Position position() const { return token_.position; }
    // The text from `from` to the end of the last token taken.
    std::string_view taken_since(Position from) const { return text_.substr(from, taken_end_ - from); }
    // The text from the next token up to and including `last`; empty if that is not near.
    std::string_view text_through(char last) const {
        const std::string_view near = text_.substr(position(), 256);
        return near.substr(0, near.find(last) + 1);
    }

    Token take();
    bool accept(std::string_view spelling);
    void expect(std::string_view spelling);
    // Takes a semicolon. To lack it is only a violation before `}` and at the end of a line.
    void end_statement();
    std::string_view take_word(std::string_view what);
    std::uint64_t take_number(std::string_view what);
    // With its sign, from -2^63 to 2^64 - 1.
    Int128 take_signed_number(std::string_view what);
    // The same, but one of more than 64 bits comes as 2^64, with its sign.
    Int128 take_label_value();
    // With its escapes undone, up to the first NUL.
    std::string take_text();

    [[noreturn]] void fail_expecting(std::string_view what) const;
    void restart_at(Position position);

private:
    void scan();
    bool take_minus();
    // Of the next token, which it leaves. It is 2^64 for any that is larger.
    Int128 magnitude(std::string_view what) const;
    Int128 take_magnitude(std::string_view what, Int128 largest);
    Position skip_blanks(Position at) const;

    std::string_view text_;
    Diagnostics& diagnostics_;
    Token token_;
    Position taken_end_ = 0;
};

// Words that may not name a field or a type.
bool is_reserved(std::string_view word);
// Words of C's type names, such as `unsigned`, which may name a type alias and nothing else.
bool is_c_type_word(std::string_view word);

}  // namespace weft::metadata
