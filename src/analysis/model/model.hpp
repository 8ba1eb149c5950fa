// What a timeline is made of, and the interface through which a sink gets it.
#pragma once

#include <weft/event_view.hpp>

#include <algorithm>
#include <optional>
#include <string>

#include "analysis/mpi/messages.hpp"
#include "analysis/rules/rule.hpp"

namespace weft::analysis {

using ThreadId = std::uint32_t;

inline constexpr ThreadId no_thread = ~ThreadId{0};

struct Host {
    std::optional<std::string> name;
    bool has_scheduler = false;  // its trace says which thread runs
    bool tells_states = false;   // and whether one that does not is ready or blocked
    bool tells_turns = false;    // it has switches, and not only those of some threads
};

// Where a trace names no threads, each stream counts as one.
struct Thread {
    std::uint32_t host = 0, origin = 0;
    std::optional<std::int64_t> id, process_id;  // the kernel's, if its trace is there
    std::optional<std::uint64_t> pthread_id;
    std::string name;  // its latest
    bool is_known_to_kernel = false;
    bool is_idle_task = false;  // of an RTOS, by its name
};

// A line of the timeline: a place where one thing happens at a time, so that its spans nest.
struct Track {
    enum class Kind : std::uint8_t {
        stream,
        thread,
        cpu,         // which thread runs on it
        interrupts,  // of one CPU
        overlap,     // one of as many as a pair with a key needs
    };

    Kind kind = Kind::stream;
    std::string name;   // it follows that of its thread
    std::string owner;  // the rank that it is a part of, or else its thread, stream or CPU
    std::optional<std::int64_t> rank;
    std::uint32_t origin = 0;
    std::optional<std::size_t> stream_index;  // if all its events are in one stream
    std::optional<ThreadId> thread;
    bool is_for_pairs = false;  // it lies beside its thread's track, so that the user's spans disturb no others
    std::int64_t order = 0;     // among the tracks of its kind
};

// A thread's part in a parallel region, whose key is the size of the team; and within that, its work or its wait.
enum class OpenMpRole : std::uint8_t { none, parallel, nested_parallel, work, wait };

struct SpanName {
    SpanKind kind = SpanKind::region;
    std::string text;
    bool is_mpi_call = false;
    OpenMpRole openmp_role = OpenMpRole::none;
    std::string component;  // of a coupled program; empty if it belongs to that of the span around it
};

// The names of a span and of all those around it.
struct Path {
    static constexpr PathId none = ~PathId{0};

    PathId parent = none;
    NameId name = 0;
    std::uint32_t depth = 0;  // SpanNames sets it
};

// A span as the selection shows it. Times are 0 without a clock.
struct Span {
    enum class Ending : std::uint8_t {
        complete,     // or not yet closed
        bounded,      // a thread surely ran all this time, but the trace lacks the begin or the end of its turn
        lost,         // a later event showed that it was over, so `end_ns` is only a bound
        across_loss,  // events were lost while it was open, and its own end may be among them
        unfinished,   // the events ran out, or its thread ended
    };

    bool has_time() const { return ending <= Ending::bounded; }
    // Each call counts in exactly one of the ranges that a trace is cut into.
    bool is_call() const { return ending == Ending::complete && begins_in_range; }
    std::uint64_t duration_ns() const {
        return static_cast<std::uint64_t>(std::clamp<Int128>(end_ns - begin_ns, 0, ~std::uint64_t{0}));
    }
    std::uint64_t exclusive_ns() const { return duration_ns() - std::min(inner_ns, duration_ns()); }

    Int128 begin_ns = 0, end_ns = 0;  // cut to the selected range
    std::uint64_t whole_ns = 0;       // its duration before that
    std::uint64_t inner_ns = 0;       // in the range, of the complete spans directly inside it, shown or not
    std::uint64_t id = 0;             // from 1
    std::uint64_t parent = 0;         // the id of the innermost shown span around it, or 0
    std::int64_t key = 0;             // a function's address, an interrupt's number, or the ThreadId that runs
    NameId name = 0;
    FrameId caller = no_frame;
    TrackId track = 0;
    ThreadId thread = no_thread;                 // of that track
    std::uint32_t origin = 0;                    // of its events
    PathId path = Path::none;                    // only spans that nest within a thread have one
    std::uint32_t name_cell = 0, path_cell = 0;  // dense numbers for this name, and this path, on this track
    std::uint32_t depth = 0;                     // how many shown spans are around it
    std::uint32_t recursion = 0;                 // how many of those have its name
    std::uint16_t error = 0;                     // Linux's number, if a system call has failed
    SpanKind kind = SpanKind::region;
    Ending ending = Ending::complete;
    bool begins_in_range = true;
};

// A time in which a thread did not run, cut to the selected range. When it does run, it has a span on its CPU's track.
struct ThreadState {
    enum class Kind : std::uint8_t { ready, blocked };

    ThreadId thread = 0;
    Kind kind = Kind::ready;
    Range times;
    bool begins_with_wakeup = false;         // which lies in the range
    std::optional<std::uint64_t> wakeup_ns;  // from that until the thread ran
};

// It is given whatever the selection.
struct Wakeup {
    ThreadId thread = 0;
    Range sleep;  // as far as it is sure; from the earliest time on if this is the first of the thread
    std::optional<ThreadId> waker;  // none for an interrupt
    std::string_view interrupt;     // lasts as long as the timeline
    bool is_birth = false;
};

struct Counter {
    std::uint32_t number = 0;  // from 0 up
    std::string name, owner;
    std::uint32_t origin = 0;
    std::optional<ThreadId> thread;  // one of its owner's, unless that is a CPU or a trace
};

// Something that departs with one event and arrives with another. It is shown if its departure is selected.
struct Flow {
    struct End {
        Int128 ns = 0;
        TrackId track = 0;
        std::uint32_t origin = 0;
        bool is_selected = false;
    };

    FlowKind kind = FlowKind::message;
    std::uint32_t name_number = 0;  // from 0 up
    std::string_view name;          // lasts as long as the timeline
    End departure, arrival;         // a message between traces may arrive first, if their clocks differ
    std::uint64_t bytes = 0;
};

// Where a thread was when a timer of its CPU time expired. It stands for `cpu_ns` of that time.
struct Sample {
    Int128 ns = 0;
    std::int64_t cpu_ns = 0;
    TrackId track = 0;
    FrameId frame = no_frame;        // none within a call that is recorded as a span, or as a poll
    PathId outer_path = Path::none;  // of the innermost span
    PathId path = Path::none;        // that, and the functions of the frame
};

// What one event says about a process. The rest is empty.
struct ProcessFacts {
    std::uint32_t origin = 0;
    std::int64_t id = 0;
    std::optional<std::int64_t> rank;
    std::string host, command, library;
    std::optional<std::int64_t> cpu, cpu_count;  // that it has started on, and that it may run on
};

// Calls on one file.
struct FileUse {
    std::string path;
    std::uint64_t calls = 0, read_bytes = 0, written_bytes = 0, ns = 0;
};

// Between two events of a stream, others are missing.
struct Loss {
    std::size_t stream_index = 0;
    std::uint64_t discarded_events = 0, lost_packets = 0;  // by the tracer's own count
    bool is_damage = false;
    std::optional<TrackId> cpu_track;  // if the stream is that of a CPU whose threads are known
};

// Gets what the selection shows of a timeline. Each span that is opened is also closed, and on one track the last
// opened is the first closed.
class Sink : public MessageObserver {
public:
    // `event` is null unless it is the span's own begin or end, and lies in the selected range.
    virtual void opened(const Span& /*span*/, const EventView* /*event*/) {}
    virtual void closed(const Span& /*span*/, const EventView* /*event*/) {}
    virtual void state_ended(const ThreadState& /*state*/) {}
    // These take Needs::counters, Needs::flows and Needs::wakers. A value holds for its times, which are cut to the
    // selected range. The counter lasts as long as the timeline.
    virtual void counted(const Counter& /*counter*/, long double /*value*/, Range /*times*/) {}
    virtual void flowed(const Flow& /*flow*/) {}
    virtual void woke(const Wakeup& /*wakeup*/) {}
    // These five take Needs::code. Processes are described whatever the selection.
    virtual void sampled(const Sample& /*sample*/) {}
    virtual void described(const ProcessFacts& /*facts*/) {}
    virtual void used(const FileUse& /*use*/) {}
    // Since the last time that this was said of it, a thread has waited that long for a core.
    virtual void lacked_core(TrackId /*track*/, Int128 /*ns*/, std::int64_t /*length_ns*/) {}
    // Calls of a function that were only counted.
    virtual void skipped(NameId /*function*/, std::uint64_t /*calls*/) {}
    // `next` is null at the stream's end.
    virtual void lost(const Loss& /*loss*/, const EventView* /*next*/) {}
    // What a rank has asked of MPI, before it is matched with anything.
    virtual void transferred(const Transfer& /*transfer*/) {}
};

}  // namespace weft::analysis
