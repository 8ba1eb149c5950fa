// Which events begin and end spans: the conventions of Weft and LTTng, and the pairs that the user names.
#pragma once

#include <weft/reader.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "analysis/field_reader.hpp"

namespace weft::analysis {

enum class SpanKind : std::uint8_t { region, function, pair, system_call, interrupt, running };
inline constexpr std::size_t span_kind_count = 6;

// Such as "system call".
std::string_view to_string(SpanKind kind);

struct Pair {
    std::string begin, end;  // event names, in both or neither of which one `*` stands for the span's name
    std::string name_field;  // whose value names the span
    // With these, an end belongs to the begin that has the same value, in whatever stream; without, spans nest.
    std::string begin_key_field, end_key_field;
};

// `BEGIN,END[,name=FIELD][,key=FIELD[:FIELD]]`. Throws std::invalid_argument.
Pair parse_pair(std::string_view text);

// A function event with this field only says again what other events of the trace say, for Trace Compass's sake.
inline constexpr std::string_view restated_span_field = "span";

// One thing that the events of a class do.
struct SpanRule {
    // An event that does several does them in this order.
    enum class Action : std::uint8_t { end, begin, switch_threads, end_thread, load_object };

    Action action = Action::begin;
    SpanKind kind = SpanKind::region;
    // An end that has no name closes the innermost span of its family: a kind, or after those one for each pair.
    std::uint32_t family = 0;
    std::string name;                              // or the start of it, if there is a label
    mutable std::optional<std::uint32_t> name_id;  // SpanFinder's number for a name without a label, once it has one
    FieldReader label;
    FieldReader number;  // an address, an interrupt's number, or the thread that runs next or ends
    FieldReader key;     // of a pair
    std::string stem;    // what a pair's `*` stands for
    FieldReader previous_label, previous_thread;  // of a switch
    FieldReader is_relocated;                     // of an object

    bool has_name() const { return !name.empty() || label; }
};

struct ClassRules {
    std::vector<SpanRule> rules;
    FieldReader thread_id, thread_name, process_id, cpu_id;
};

// By class index. Throws std::invalid_argument for a pair whose events or fields no class has.
std::vector<ClassRules> find_span_rules(const Reader& reader, const std::vector<Pair>& pairs);

}  // namespace weft::analysis
