// CTF 2's field classes and their aliases.
#pragma once

#include <string>
#include <unordered_map>

#include "metadata/ctf2_object.hpp"
#include "metadata/draft.hpp"

namespace weft::metadata {

class FieldParser {
public:
    FieldParser(Diagnostics& diagnostics, Budget& budget) : diagnostics_(diagnostics), budget_(budget) {}

    // `json` is a field class or the name of an alias.
    DraftPtr parse(const Json& json);
    void define_alias(const Json& name, DraftPtr type);

private:
    void parse_fixed_number(Object& object, Draft& draft);
    void parse_integer(Object& object, Draft& draft);
    void parse_roles(Object& object, FieldClass& shape);
    void parse_compound(Object& object, Draft& draft);
    void parse_members(const Json& members, Draft& draft);
    std::shared_ptr<const Reference> parse_location(Object& owner, std::string_view name);
    std::vector<Range> parse_ranges(const Json& json, bool may_be_negative);
    std::shared_ptr<const std::vector<Mapping>> parse_mappings(const Json& json, bool may_be_negative);

    Diagnostics& diagnostics_;
    Budget& budget_;
    std::unordered_map<std::string, DraftPtr> aliases_;
};

}  // namespace weft::metadata
