// Event classes as rules look for them: by a pattern of names, and for their fields.
#pragma once

#include <algorithm>

#include "analysis/rules/step.hpp"
#include "reader/decode/trace_plan.hpp"

namespace weft::analysis {

// What the `*` stands for, which is empty if there is none; none if the name does not match.
std::optional<std::string_view> stem_of(std::string_view pattern, std::string_view name);

struct Class {
    const std::string& name() const { return layout->event_class->name; }
    const detail::Node* packet_context() const { return stream->packet_context.root(Scope::packet_context); }
    // The first of `a|b` that it has.
    FieldReader field(std::string_view names, FieldReader::Also also = FieldReader::Also::nothing) const;
    FieldReader context(std::string_view name, bool is_in_payload_too) const;
    // For a field that it lacks.
    std::string field_hint(std::string_view typed) const;

    const reader::StreamPlan* stream = nullptr;
    const detail::EventLayout* layout = nullptr;
};

class Classes {
public:
    Classes() = default;
    explicit Classes(const reader::TracePlan& trace) { add(trace); }
    void add(const reader::TracePlan& trace);

    const std::vector<Class>& all() const { return by_name_; }
    bool has(std::string_view pattern) const {
        return std::ranges::any_of(starting_like(pattern),
                                   [&](const Class& type) { return stem_of(pattern, type.name()).has_value(); });
    }
    // Gives each class that matches, and its stem.
    template <typename Visit>
    void visit(std::span<const std::string> patterns, const Visit& visit) const {
        for (const std::string& pattern : patterns) {
            for (const Class& type : starting_like(pattern)) {
                if (const std::optional<std::string_view> stem = stem_of(pattern, type.name())) visit(type, *stem);
            }
        }
    }
    // For a name that no class has, and for a field that none has.
    std::string name_hint(std::string_view typed) const;
    std::string field_hint(std::string_view typed) const;

private:
    std::span<const Class> starting_like(std::string_view pattern) const;

    std::vector<Class> by_name_;
};

// A rule for one class, or else a field that the class lacks.
struct Compiled {
    bool fits() const { return lacking_field.empty() && lacking_name_field.empty(); }

    Step step;
    std::string lacking_field, lacking_name_field;
};

// The step points into the rule's tables and labels.
Compiled compile(const Rule& rule, const Class& type, std::string_view stem);
bool fits_context(Context context, const FieldReader& field);

}  // namespace weft::analysis
