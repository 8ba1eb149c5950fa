// What the events of a tracer mean, as data. Only the rule files name those events.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::analysis {

// No span is a frame: that is a name in the path of a span or a sample, from the stack of its thread.
enum class SpanKind : std::uint8_t { region, function, pair, system_call, interrupt, running, frame };
inline constexpr std::array<std::string_view, 7> span_kind_names{"region",    "function", "pair", "system call",
                                                                 "interrupt", "running",  "frame"};
inline constexpr std::size_t span_kind_count = span_kind_names.size();
inline std::string_view to_string(SpanKind kind) { return span_kind_names[static_cast<std::size_t>(kind)]; }

// An event that does several things does them in this order.
enum class Action : std::uint8_t {
    end,
    begin,
    count,
    // Of a program's code and its recorder.
    load_object,
    identify_object,
    define_frame,
    sample,
    skip_calls,
    describe_process,
    use_file,
    lack_core,
    // Of a scheduler.
    switch_threads,
    wake_thread,
    wake_new_thread,
    start_thread,
    exec,
    end_thread,
    describe_thread,
    // Of MPI.
    send,
    send_done,
    send_failed,
    post,
    receive,
    probe,
    cancel,
    abandon,
    collective,
    collective_done,
    neighbour,
    epoch,
    access,
    input_output,
    polls,
    pause,
    resume,
};
inline bool is_of_program(Action action) { return action >= Action::load_object && action <= Action::lack_core; }
inline bool is_of_mpi(Action action) { return action >= Action::send; }
inline bool is_of_scheduler(Action action) { return action >= Action::switch_threads && !is_of_mpi(action); }

// What an action takes from an event's fields. Those up to `path` are text, and the others integers.
enum class Input : std::uint8_t {
    thread_name,
    previous_name,
    host,
    command,
    library,
    build_id,  // or bytes
    path,
    id,  // what an end has in common with its begin, such as a function's address; or where an object is loaded
    thread,
    process,
    previous_thread,
    previous_state,
    is_relocated,
    value,
    cpu,
    peer,
    tag,
    communicator,
    bytes,
    request,
    number,
    pending,
    sequence,
    pattern,
    root,
    member,
    size,
    step,
    length,
    age,
    asleep,
    caller,
    address,
    offset,
    read_bytes,
    written_bytes,
    inside,
};
inline constexpr std::size_t input_count = static_cast<std::size_t>(Input::inside) + 1;
inline bool is_text(Input input) { return input <= Input::path; }

// A rule applies only to classes that have all its fields that are not optional.
struct FieldName {
    std::string name;
    bool is_optional = false;
};

// A name is made of literal texts, each followed by a field's value, by what the `*` in the event's name stands for, or
// by nothing.
struct NamePart {
    std::string text;
    FieldName field;
    bool has_stem = false;
};

struct Rule {
    std::vector<std::string> events;  // each with at most one `*`
    std::string only_beside;          // an event that must be declared too
    std::string unless_field;
    Action action = Action::begin;
    SpanKind kind = SpanKind::region;
    std::string family;  // an end closes only a span of its own kind and family
    std::vector<NamePart> name;
    std::vector<std::string> labels;  // which stand for the numbers from 0 up in the name
    std::array<FieldName, input_count> fields;
    // With these, an end belongs to the begin that has the same values, in whatever stream. Without, spans nest.
    std::vector<std::string> keys;
};

// What the contexts of an event can say about it. Only the kernel's ids are sure to be those of its scheduler.
enum class Context : std::uint8_t {
    thread,
    kernel_thread,
    pthread,
    thread_name,
    process,
    kernel_process,
    pid_namespace,
    cpu,
    rank,
};
inline constexpr std::size_t context_count = static_cast<std::size_t>(Context::rank) + 1;

// The rules and the names of contexts apply to any trace that has such events, since other tracers imitate these.
struct RuleFile {
    std::string tracer;             // as the environment names it. The next two hold only for its traces
    bool streams_are_cpus = false;  // and so say nothing about the thread
    std::string thread_advice;
    std::array<std::vector<std::string>, context_count> contexts;
    std::vector<std::string> host_entries, process_entries;  // of the environment
    std::vector<Rule> rules;
};

// Throws std::runtime_error, with the line of a mistake.
RuleFile parse_rule_file(std::string_view text, std::string_view file_name);

std::span<const RuleFile> built_in_rules();

}  // namespace weft::analysis
