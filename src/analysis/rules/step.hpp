// A rule as it stands for one event class, with every field found once.
#pragma once

#include "analysis/rules/field_reader.hpp"
#include "analysis/rules/rule.hpp"
#include "reader/select/field_route.hpp"

namespace weft::analysis {

struct Step : Manner {
    // A text, and after it a field's value, or what a table has under some keys, or nothing.
    struct NamePart {
        std::string text;
        FieldReader field;
        NameFormat format = NameFormat::plain;
        const Table* table = nullptr;
        std::vector<FieldReader> keys;
    };
    using Name = std::vector<NamePart>;
    struct Test {
        FieldReader field;
        Condition condition;
    };

    const FieldReader& operator[](Input input) const { return inputs[static_cast<std::size_t>(input)]; }
    // 0 if the class lacks it.
    std::uint64_t bits(Input input, const EventView& event) const {
        return static_cast<std::uint64_t>((*this)[input].integer(event).value_or(0));
    }
    bool applies_to(const EventView& event) const { return !has_tests || passes_tests(event); }
    // Unless it `looks_up`. Valid until `scratch` is used again.
    std::string_view name_in(const EventView& event, std::string& scratch) const {
        return is_named_by_field ? name[0].field.text(event, scratch) : compose_name(event, scratch);
    }
    // Says whether it is as the rule means it, which a number without its label is not.
    bool append_value(const NamePart& part, const EventView& event, std::string& text) const;
    // False if this event lacks one.
    bool add_keys(const EventView& event, Key& key) const;

    bool has_tests = false;
    bool is_named_by_field = false;   // and by nothing else
    bool is_named_by_number = false;  // only by the number in the field of its first part
    bool has_fixed_name = false;
    bool looks_up = false;  // its name takes Definitions
    std::uint32_t family = 0;
    std::uint32_t index = 0;  // among the steps of all classes
    Name name;
    std::vector<FieldReader> keys;
    std::array<FieldReader, input_count> inputs;
    std::vector<Name> other_names;  // for where the first is not defined; or one for each of `values`
    Name component;
    std::vector<reader::FieldRoute> routed_keys;  // in place of `keys`
    std::vector<Test> tests;
    std::vector<std::pair<std::string, FieldReader>> values;  // of Action::count_each
    std::string stem;                                         // what the `*` in the rule's event stands for

private:
    bool passes_tests(const EventView& event) const;
    std::string_view compose_name(const EventView& event, std::string& scratch) const;
};

}  // namespace weft::analysis
