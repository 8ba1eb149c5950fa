// The `name = value;` and `name := type;` entries of one pair of braces, read as the types that their users want.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metadata/draft.hpp"
#include "metadata/tsdl/lexer.hpp"
#include "metadata/vocabulary.hpp"

namespace weft::metadata {

struct Attribute {
    enum Kind : std::uint8_t { number, text, words, type };
    std::string name;
    Position position = nowhere, value_position = nowhere;
    Kind kind = number;
    bool is_hexadecimal = false;
    bool used = false;
    Int128 number_value = 0;
    std::string text_value;  // words are joined by dots
    DraftPtr type_value;
};

// A word that an attribute may hold, and what it stands for.
struct Choice {
    std::string_view spelling;
    int value;
};

// Reads `a.b.c`.
std::vector<std::string> parse_path(Lexer& lexer, std::string_view what);
// Reads a number, a string or a path into `attribute`. A number that TSDL does not have is a violation, and a string.
void parse_value(Lexer& lexer, Attribute& attribute, Diagnostics& diagnostics);

class Attributes {
public:
    Attributes(std::string_view block, Position position, Diagnostics& diagnostics)
        : block_(block), position_(position), diagnostics_(diagnostics) {}

    void add(Attribute attribute) { all_.push_back(std::move(attribute)); }
    std::span<Attribute> all() { return all_; }

    // Each of these marks the attribute as understood, and throws if its value is wrong. A remark's is only ignored.
    const Attribute* find(std::string_view name);
    const Attribute& require(std::string_view name);
    std::optional<Int128> signed_number(std::string_view name);
    std::optional<std::uint64_t> unsigned_number(std::string_view name);
    std::optional<std::string> text(std::string_view name);
    std::optional<Uuid> uuid(std::string_view name);
    std::optional<int> choice(std::string_view name, std::span<const Choice> choices);
    std::optional<bool> boolean(std::string_view name);
    DraftPtr type(std::string_view name);

    std::uint64_t required_number(std::string_view name);
    Position position_of(std::string_view name) {
        return find(name) != nullptr ? find(name)->value_position : position_;
    }

    // Warns of each attribute that nothing asked for, and throws for one that may matter. Due before the block is used.
    void finish(Draft* type = nullptr);

private:
    void refuse(std::string_view name, const Error& error);
    const Attribute* find(std::string_view name, std::initializer_list<Attribute::Kind> kinds, std::string_view what);

    std::string_view block_;
    Position position_;
    Diagnostics& diagnostics_;
    std::vector<Attribute> all_;
    Vocabulary asked_;
};

}  // namespace weft::metadata
