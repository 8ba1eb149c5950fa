// TSDL's types and their names: everything but the top-level blocks.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "metadata/draft.hpp"
#include "metadata/tsdl/attributes.hpp"
#include "metadata/tsdl/lexer.hpp"

namespace weft::metadata {

class TypeParser {
public:
    TypeParser(Lexer& lexer, DraftTrace& trace, Diagnostics& diagnostics)
        : lexer_(lexer), trace_(trace), diagnostics_(diagnostics), scopes_(1) {}

    // Reads a typealias, a typedef or a named type with its semicolon, if one starts here.
    bool parse_declaration();
    // Reads `{ ... }` with attributes and declarations in it.
    Attributes parse_attributes(std::string_view block, Position position);
    // Forgets the scopes that an error left open.
    void return_to_top_level();
    Budget& budget() { return budget_; }

private:
    // What braces declare.
    struct LexicalScope {
        std::unordered_map<std::string, DraftPtr> types;  // `struct a` is apart from `a`
        const Draft* structure = nullptr;                 // the one being filled, if any
    };
    // A type, or the name of one. A name is looked up late, since a `*` in a declarator becomes part of it.
    struct Specifier {
        DraftPtr type;
        std::string name;
        Position position = nowhere;
        bool defines_name = false;  // so that it is a whole declaration without a declarator
    };
    enum class Follows : std::uint8_t { nothing, declarator };

    void open_scope(const Draft* structure);
    void define(const std::string& name, DraftPtr type, Position position);
    DraftPtr look_up(const Specifier& specifier) const;
    std::shared_ptr<Draft> new_draft(FieldKind kind, Position position);
    std::shared_ptr<Draft> copy_of(const Draft& original, Position position);

    Attribute parse_attribute();
    void parse_typealias();
    void parse_typedef();
    Specifier parse_specifier(Follows follows);
    std::string parse_type_name(Follows follows);
    std::string parse_stars();
    DraftMember parse_declarator(const Specifier& specifier);
    DraftPtr parse_dimensions(DraftPtr element, std::size_t depth = 0);
    std::shared_ptr<const Reference> make_reference(std::vector<std::string> path, Position position, bool is_length);

    DraftPtr parse_number(bool is_float);
    DraftPtr parse_string();
    Specifier parse_enumeration();
    std::shared_ptr<const std::vector<Mapping>> parse_labels(const FieldClass& integer);
    Specifier parse_structure();
    Specifier parse_variant();
    void parse_members(Draft& compound);
    DraftPtr parse_bit_field(const Draft& unit, Draft& structure, std::optional<std::uint64_t> offset_bits);
    std::string parse_tag_name(std::string_view keyword);
    Specifier define_tag(const std::string& name, const DraftPtr& type);
    std::optional<std::uint64_t> parse_align();

    Lexer& lexer_;
    DraftTrace& trace_;
    Diagnostics& diagnostics_;
    Budget budget_;
    std::vector<LexicalScope> scopes_;
    std::unordered_map<std::string_view, DraftPtr> numbers_;  // by their text
};

}  // namespace weft::metadata
