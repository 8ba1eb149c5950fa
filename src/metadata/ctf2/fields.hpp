// CTF 2's field classes and their aliases.
#pragma once

#include <string>
#include <unordered_map>

#include "metadata/ctf2/object.hpp"
#include "metadata/draft.hpp"

namespace weft::metadata {

class FieldParser {
public:
    FieldParser(DraftTrace& trace, Diagnostics& diagnostics, Budget& budget)
        : trace_(trace), diagnostics_(diagnostics), budget_(budget) {}

    // `json` is a field class or the name of an alias.
    DraftPtr parse(const Json& json);
    void define_alias(const Json& name, const Json& type);

private:
    void parse_fixed_number(Object& object, Draft& draft);
    void parse_integer(Object& object, Draft& draft);
    void parse_flags(Object& object, FieldClass& shape);
    void parse_roles(Object& object, FieldClass& shape);
    void parse_compound(Object& object, Draft& draft);
    void parse_members(const Json& members, Draft& draft);
    void finish_member(Object& object, DraftMember& member);
    std::shared_ptr<const Reference> parse_location(Object& owner, std::string_view name);
    const std::vector<Json>& range_set(const Json& json);
    Range parse_range(const Json& pair);
    std::vector<Range> parse_selector_ranges(const Json& json);
    void parse_mappings(const Json& json, FieldClass& shape);

    DraftTrace& trace_;
    Diagnostics& diagnostics_;
    Budget& budget_;
    std::unordered_map<std::string, DraftPtr> aliases_;
};

}  // namespace weft::metadata
