// What the events of a tracer mean, as data. Only the rule files name those events.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::analysis {

// No span is a frame: that is a name in the path of a span or a sample, from the stack of its thread.
enum class SpanKind : std::uint8_t { region, function, call, callback, pair, system_call, interrupt, running, frame };
inline constexpr std::array<std::string_view, 9> span_kind_names{
    "region", "function", "call", "callback", "pair", "system call", "interrupt", "running", "frame"};
inline constexpr std::size_t span_kind_count = span_kind_names.size();
inline std::string_view to_string(SpanKind kind) { return span_kind_names[static_cast<std::size_t>(kind)]; }
// Whose slowest cases are listed, with their times.
inline bool has_worst_cases(SpanKind kind) {
    return kind == SpanKind::callback || kind == SpanKind::system_call || kind == SpanKind::interrupt;
}

// A message may pass between hosts. A request that is made again counts from then, and a delay from its first cause.
enum class FlowKind : std::uint8_t { message, request, delay };
inline constexpr std::array<std::string_view, 3> flow_kind_names{"message", "request", "delay"};

// Which events share a table, a counter or a key.
enum class Within : std::uint8_t { thread, stream, cpu, process, trace, all };

// An event that does several things does them in this order, but that it defines first.
enum class Action : std::uint8_t {
    end,
    begin,
    define,
    // Of counters.
    count,
    count_each,
    add,
    subtract,
    release,
    allocate,
    // Of flows.
    arrive,
    depart,
    // Of a kernel's file descriptors.
    describe_file_table,
    describe_file,
    open_file,
    duplicate_file,
    close_file,
    close_some_files,
    move_data,
    finish_file_call,
    // Of a program's code and its recorder.
    load_object,
    identify_object,
    unload_object,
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
    name_thread,
    enter_timer,
    leave_timer,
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
    name_handle,
    polls,
    pause,
    resume,
};
inline bool is_of_counter(Action action) { return action >= Action::count && action <= Action::allocate; }
inline bool is_of_flow(Action action) { return action == Action::arrive || action == Action::depart; }
inline bool is_of_files(Action action) { return action > Action::depart && action <= Action::finish_file_call; }
inline bool is_of_program(Action action) { return action >= Action::load_object && action <= Action::lack_core; }
inline bool is_of_mpi(Action action) { return action >= Action::send; }
// Later events may refer to what it says, however much later they come.
inline bool is_definition(Action action) {
    return action == Action::define || action == Action::describe_process ||
           (action >= Action::load_object && action <= Action::define_frame);
}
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
    result,
    linux_flags,
    source,
    target,
    file_table,
    sectors,
    exponent,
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
    arguments,  // an array: the registers of a system call
};
inline constexpr std::size_t input_count = static_cast<std::size_t>(Input::arguments) + 1;
inline bool is_text(Input input) { return input <= Input::path; }

// A rule applies only to classes that have all its fields that are not optional.
struct FieldName {
    std::string name;
    bool is_optional = false;
};

// Texts that earlier events have defined.
struct Table {
    std::string name;
    std::optional<Within> within;  // none until the rule that defines it is read
};

enum class NameFormat : std::uint8_t { plain, duration, device };

// A name is made of literal texts, each followed by a field's value, by what the `*` in the event's name stands for, by
// what a table has under some fields, or by nothing.
struct NamePart {
    std::string text;
    FieldName field;
    bool has_stem = false;
    NameFormat format = NameFormat::plain;
    std::shared_ptr<Table> table;
    std::vector<std::string> keys;
};
using Template = std::vector<NamePart>;

// A field has one of these values, or with `tests_bits` all bits of one.
struct Condition {
    FieldName field;
    std::vector<std::int64_t> numbers;
    std::vector<std::string> globs;
    bool is_negated = false, tests_bits = false;
};

// What a rule's steps have in common with it.
struct Manner {
    Action action = Action::begin;
    SpanKind kind = SpanKind::region;
    FlowKind flow_kind = FlowKind::message;
    Within within = Within::all;
    std::optional<SpanKind> until;                           // a flow goes on until its thread begins such a span
    bool may_nest = false;                                   // an interrupt within one of its own name
    bool is_broadcast = false;                               // a message may arrive any number of times
    std::shared_ptr<Table> table;                            // that it defines
    std::shared_ptr<const std::vector<std::string>> labels;  // which stand for the numbers from 0 up in the name
};

struct Rule : Manner {
    std::vector<std::string> events;         // each with at most one `*`
    std::vector<std::string> ended_by;       // their `*` stands for the same text as in `events`
    std::string only_beside, unless_beside;  // an event that must be declared too, and one that must not
    std::string unless_field;
    std::vector<Condition> conditions;
    std::string family;           // an end closes only a span or a flow of its own kind and family
    std::vector<Template> names;  // the first that is defined counts
    Template component;
    std::array<FieldName, input_count> fields;
    // With these, an end belongs to the begin that has the same values, in whatever stream. Without, spans nest.
    std::vector<std::string> keys;
    std::uint32_t line = 0;
};

// The rule of a begin's `ended_by`.
Rule end_of(const Rule& begin);
// Whether it is named after its event if it has no name.
inline bool needs_name(const Rule& rule) {
    return is_of_counter(rule.action) || (rule.action == Action::begin && rule.kind != SpanKind::function);
}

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
    host,
    instruction,   // the address of the code that has recorded it
    time,          // only where the stream has no clock
    thread_label,  // what a file gives as `thread`, if it is text
};
inline constexpr std::size_t context_count = static_cast<std::size_t>(Context::thread_label) + 1;

struct Tracer {
    // A trace is this tracer's if it meets any of the signs completely, or if there is no sign.
    struct Sign {
        std::vector<std::pair<std::string, std::string>> environment;  // entries, and globs on their values
        std::vector<std::string> events;
    };

    std::string name;
    std::vector<Sign> signs;
    std::vector<std::string> imitated_by;  // a trace with such an event gets the rules, and nothing that follows here
    bool streams_are_cpus = false;         // and so say nothing about the thread
    bool guesses = true;
    std::string thread_advice;
    std::string switch_advice;              // set if it can be made to record only some threads' switches
    std::vector<std::string> idle_threads;  // globs on names
    std::int64_t time_hz = 1'000'000'000;   // of Context::time
    std::uint32_t line = 1;
};

struct GuessWords {
    std::vector<std::string> begin, end;
    std::vector<std::string> id;      // fields in which an end must equal its begin
    std::vector<std::string> except;  // events
};

struct RuleFile {
    // It is built in, and for no tracer in particular.
    bool is_general() const { return path.empty() && tracer.signs.empty(); }

    std::string path, text;  // empty if it is built in
    Tracer tracer;
    std::array<std::vector<std::string>, context_count> contexts;
    std::array<std::uint32_t, context_count> context_lines{};
    bool has_contexts_in_payload = true;
    std::vector<std::string> host_entries, process_entries;  // of the environment
    GuessWords guess;
    std::vector<Rule> rules;
};

// Throws std::invalid_argument, with the line of a mistake.
RuleFile parse_rule_file(std::string_view text, std::string_view file_name);

// Only its first table is parsed until a trace needs more, since every command pays for that as it starts.
class BuiltInFile {
public:
    BuiltInFile(std::string_view name, std::string_view text);

    const Tracer& tracer() const { return tracer_; }
    const RuleFile& rules() const;

private:
    std::string_view name_, text_;
    Tracer tracer_;
    mutable std::once_flag parsed_;
    mutable RuleFile rules_;
};

// The general ones last.
const std::list<BuiltInFile>& built_in_files();

}  // namespace weft::analysis
