// The rules as they stand for each event class.
#pragma once

#include <set>

#include "analysis/rules/pair.hpp"
#include "analysis/rules/rule_book.hpp"
#include "analysis/rules/step.hpp"

namespace weft::analysis {

// A function event with this field only repeats what other events of the trace say, for Trace Compass's sake.
inline constexpr std::string_view restated_span_field = "span";

struct ClassPlan {
    const FieldReader& operator[](Context context) const { return contexts[static_cast<std::size_t>(context)]; }
    // By its stream's clock, or else by the field that the rules name.
    std::optional<Int128> time_of(const EventView& event) const {
        if (const std::optional<Int128> ns = event.wide_ns()) return ns;
        const std::optional<std::int64_t> ticks = (*this)[Context::time].integer(event);
        if (!ticks) return std::nullopt;
        return Int128{static_cast<std::uint64_t>(*ticks)} * 1'000'000'000 / time_hz;
    }

    std::vector<Step> steps;
    bool names_thread = false;  // in any of its contexts
    std::array<FieldReader, context_count> contexts;
    std::int64_t time_hz = 1;
};

// Which of the actions have any effect on what is asked for.
struct Actions {
    bool spans = true, scheduler = true, mpi = true;
    bool code = false;  // call paths and samples, and the spans of functions
    bool counters = false, flows = false, files = false, wakers = false;
};

// Two events that were taken for a pair only by their names.
struct Guess {
    std::string begin, end;
    std::string thread_field;          // empty if they have none
    std::vector<std::size_t> classes;  // their indexes
    std::size_t trace_index = 0;
};

class Plans {
public:
    // Throws std::invalid_argument for a pair whose events or fields no class has. It lasts as long as the pass.
    Plans(reader::Pass& pass, const std::vector<Pair>& pairs, Actions wanted);

    const ClassPlan& operator[](std::size_t class_index) const { return by_class_[class_index]; }
    std::size_t step_count() const { return step_count_; }
    std::size_t family_count() const { return family_count_; }  // of spans
    const RuleBook& rules() const { return rules_; }
    const std::vector<Guess>& guesses() const { return guesses_; }
    // Those that are of its own tracer, or give one of its events a meaning.
    const std::vector<const RuleFile*>& files_of(std::size_t trace_index) const { return files_[trace_index]; }

    // Globs for a selection of the classes that have such a step.
    std::vector<std::string> events_with(const reader::Catalog& catalog, bool (*is_wanted)(const Step&)) const;

    // Whether the streams of a class, or of any, have events that do this.
    bool has(const StreamClass* stream, Action action) const { return actions_.contains({action, stream}); }
    bool has(Action action) const;
    bool has(SpanKind kind) const { return has_kind_[static_cast<std::size_t>(kind)]; }
    // Whether system calls say if they have failed.
    bool has_results() const { return has_results_; }
    bool has_mpi() const { return has_mpi_; }
    bool has_time_field(const StreamClass* stream) const { return timed_by_field_.contains(stream); }
    // Whether some events refer to those of other streams of their process, though spans and tracks do not.
    bool follows_processes() const { return follows_processes_; }
    // Whether the switches of such streams say why a thread leaves its CPU.
    bool tells_states(const StreamClass* stream) const { return telling_states_.contains(stream); }
    // Whether it shows when a wake-up is a timer's, and not that of the thread which the timer interrupts.
    bool tells_interrupted_wakeups() const {
        return has_flags_ || has(Action::enter_timer) || (telling_states_.empty() && has(SpanKind::interrupt));
    }
    // Whether any rule but those of pairs nests spans within a thread.
    bool has_own_thread_spans() const { return has_own_thread_spans_; }
    // Whether spans and tracks depend on nothing but the events of their own stream.
    bool stay_in_streams() const { return stay_in_streams_; }

private:
    class Maker;

    void take_note_of(const StreamClass* stream, const ClassPlan& plan);

    const RuleBook& rules_;
    std::vector<ClassPlan> by_class_;
    std::vector<Guess> guesses_;
    std::vector<std::vector<const RuleFile*>> files_;
    std::set<std::pair<Action, const StreamClass*>> actions_;
    std::set<const StreamClass*> timed_by_field_, telling_states_;
    std::array<bool, span_kind_count> has_kind_{};
    std::size_t step_count_ = 0;
    std::size_t family_count_ = 1;  // the first is that of turns on a CPU
    bool follows_processes_ = false, has_flags_ = false, has_results_ = false;
    bool has_mpi_ = false, has_own_thread_spans_ = false, stay_in_streams_ = true;
};

}  // namespace weft::analysis
