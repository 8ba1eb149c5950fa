// The rules as they stand for each event class, with every field found once.
#pragma once

#include <set>

#include "analysis/rules/field_reader.hpp"
#include "analysis/rules/pair.hpp"
#include "reader/catalog/catalog.hpp"

namespace weft::analysis {

// A function event with this field only repeats what other events of the trace say, for Trace Compass's sake.
inline constexpr std::string_view restated_span_field = "span";

// One thing that the events of a class do.
struct Step {
    struct NamePart {
        std::string text;
        FieldReader field;  // after the text
    };

    const FieldReader& operator[](Input input) const { return inputs[static_cast<std::size_t>(input)]; }
    // 0 if the class lacks it.
    std::uint64_t bits(Input input, const EventView& event) const {
        return static_cast<std::uint64_t>((*this)[input].integer(event).value_or(0));
    }
    // Valid until `scratch` is used again.
    std::string_view name_in(const EventView& event, std::string& scratch) const {
        return is_named_by_field ? name[0].field.text(event, scratch) : compose_name(event, scratch);
    }

    Action action = Action::begin;
    SpanKind kind = SpanKind::region;
    bool is_named_by_field = false;  // and by nothing else
    bool has_fixed_name = false;
    std::uint32_t family = 0;
    std::uint32_t index = 0;  // among the steps of all classes
    std::vector<NamePart> name;
    std::vector<FieldReader> keys;
    std::string stem;  // what the `*` in the rule's event stands for
    std::vector<std::string> labels;
    std::array<FieldReader, input_count> inputs;

private:
    std::string_view compose_name(const EventView& event, std::string& scratch) const;
};

struct ClassPlan {
    const FieldReader& operator[](Context context) const { return contexts[static_cast<std::size_t>(context)]; }

    std::vector<Step> steps;
    bool names_thread = false;  // in any of its contexts
    std::array<FieldReader, context_count> contexts;
};

// Which of the actions have any effect on what is asked for.
struct Actions {
    bool spans = true, scheduler = true, mpi = true;
    bool code = false;  // call paths and samples, and the spans of functions
};

class Plans {
public:
    // Throws std::invalid_argument for a pair whose events or fields no class has.
    Plans(const reader::Catalog& catalog, const std::vector<Pair>& pairs, Actions wanted);

    const ClassPlan& operator[](std::size_t class_index) const { return by_class_[class_index]; }
    std::size_t step_count() const { return step_count_; }
    std::size_t family_count() const { return family_count_; }

    // Whether the streams of a class, or of any, have events that do this.
    bool has(const StreamClass* stream, Action action) const { return actions_.contains({action, stream}); }
    bool has(Action action) const;
    bool has_mpi() const { return has_mpi_; }
    // Whether some events refer to those of other streams of their process, though spans and tracks do not.
    bool follows_processes() const { return follows_processes_; }
    bool switches_tell_states() const { return switches_tell_states_; }
    // Whether any built-in rule nests spans within a thread.
    bool has_own_thread_spans() const { return has_own_thread_spans_; }
    // Whether spans and tracks depend on nothing but the events of their own stream.
    bool stay_in_streams() const { return stay_in_streams_; }

private:
    void take_note_of(const StreamClass* stream, const ClassPlan& plan);

    std::vector<ClassPlan> by_class_;
    std::set<std::pair<Action, const StreamClass*>> actions_;
    std::size_t step_count_ = 0, family_count_ = 0;
    bool follows_processes_ = false;
    bool has_mpi_ = false, has_own_thread_spans_ = false, stay_in_streams_ = true, switches_tell_states_ = false;
};

}  // namespace weft::analysis
