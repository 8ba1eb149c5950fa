// Finds what the events of a trace mean, in one pass, and gives it to a sink. Everything is found as in the whole
// trace; the selection only chooses what the sink gets. Memory follows the open spans, the messages in flight, and the
// names and threads seen. Waits also take a graph of all MPI calls.
#pragma once

#include "analysis/code/program_events.hpp"
#include "analysis/kernel/file_tables.hpp"
#include "analysis/model/counters.hpp"
#include "analysis/model/flows.hpp"
#include "analysis/model/span_matcher.hpp"
#include "reader/catalog/damage_watch.hpp"
#include "reader/catalog/gaps.hpp"
#include "reader/parallel/executor.hpp"

namespace weft::analysis {

// What a sink has a use for. The rest is not worked out.
struct Needs {
    bool spans = true;    // with the states of threads
    bool threads = true;  // whose each event is
    bool messages = true;
    bool code = false;           // call paths, samples, processes and files
    bool waits = false;          // and their causes; it takes `spans`, and implies `code`
    bool transfers = false;      // unmatched
    bool names_of_turns = true;  // otherwise all spans of the kind `running` have one name, which is much faster
    bool counters = false, flows = false;
    bool files = false;   // that a kernel's system calls read and write; it takes `spans`
    bool wakers = false;  // it takes `spans` too
    std::size_t most_in_flight = MessageMatcher::usual_most_in_flight;
    std::size_t graph_budget_bytes = BlockStore::usual_budget_bytes;  // of memory; the rest goes to a file
    unsigned jobs = 1;                                                // for the causes of waits
};

class Timeline {
public:
    struct Taken {
        bool is_selected = false;
        bool is_edge = false;  // the sink has got it as the begin or end of a span; otherwise it is an instant
    };

    // Takes the pass's selection, unless it is given another. Throws std::invalid_argument for a pair that does not fit
    // the traces.
    Timeline(reader::Pass& pass, const std::vector<Pair>& pairs, Sink& sink, Needs needs)
        : Timeline{pass, pass.selection(), pairs, sink, needs} {}
    Timeline(reader::Pass& pass, const Selection& selection, const std::vector<Pair>& pairs, Sink& sink, Needs needs);
    Timeline(const Timeline&) = delete;
    Timeline& operator=(const Timeline&) = delete;
    ~Timeline() = default;

    // Reads the trace. `on_event` gets each selected event, after the sink has, and whether it is an edge.
    template <typename OnEvent>
    void run(const OnEvent& on_event, unsigned jobs = 1) {
        take_all(on_event, jobs);
        finish();
    }
    // The same without finish().
    template <typename OnEvent>
    void take_all(const OnEvent& on_event, unsigned jobs) {
        reader::Executor{pass_, jobs}.in_sequence(
            merge(), [&](const EventView& event) __attribute__((always_inline)) {
                if (const Taken taken = take(event); taken.is_selected) on_event(event, taken.is_edge);
            });
    }

    // The same step by step: take() must get all events of reading(), which merge() delivers.
    const Selection& reading() const { return reading_; }
    reader::Merge& merge();
    [[gnu::always_inline]] Taken take(const EventView& event) {
        Stream& stream = streams_[event.stream_index()];
        const Int128 ns = time_of(event).value_or(stream.last_ns);
        if (stream.packet_serial != event.state().packet->serial) [[unlikely]]
            enter_packet(event, ns);
        stream.last_ns = ns;
        const ClassPlan& plan = plans_[event.class_index()];
        if (!plan.steps.empty() || selector_) return take_fully(event, stream, plan, ns);
        has_thread_ = false;
        return {true, false};
    }
    [[gnu::always_inline]] std::optional<Int128> time_of(const EventView& event) const {
        if (const std::optional<Int128> ns = event.wide_ns()) [[likely]]
            return ns;
        return plans_[event.class_index()].time_of(event);
    }
    // By its clock, or by a field that the rules name.
    bool has_times(const StreamInfo& stream) const {
        return stream.clock != nullptr || plans_.has_time_field(stream.stream_class);
    }
    const Plans& plans() const { return plans_; }

    // Closes what is still open, and adds its warnings to the pass.
    void finish() {
        close_all();
        faults().report(pass_.problems());
    }
    void close_all();

    // Of the event that was taken last. The track is its span's if it is an edge, and otherwise its thread's.
    ThreadId thread_of(const EventView& event) {
        if (const Stream& stream = streams_[event.stream_index()]; stream.track) return stream.thread;
        if (std::exchange(has_thread_, true)) return thread_;
        owner_.reset();
        return thread_ = threads_.of(event, plans_[event.class_index()]);
    }
    // The thread as it was before the event, which may rename it.
    OwnerId owner_of(const EventView& event) {
        const ThreadId thread = thread_of(event);
        return owner_ ? *owner_ : threads_.owner_id(thread);
    }
    TrackId track_of(const EventView& event, bool is_edge) {
        const std::optional<TrackId>& own = streams_[event.stream_index()].track;
        return is_edge ? edge_track_ : own ? *own : threads_.track_of(thread_of(event));
    }

    // Whether each stream has its own tracks, on which no other stream bears. Then, but for their messages, streams may
    // be taken in any order and by several timelines.
    bool keeps_streams_apart() const { return plans_.stay_in_streams(); }
    // Where whole streams are taken one after the other: before each, and after all with the last time of any timeline.
    void begin_stream() { stacks_.turn_time_back(false); }
    void end_streams(Int128 last_ns) {
        stacks_.turn_time_back(true);
        stacks_.pass_time(last_ns);
    }
    Int128 last_ns() const;
    // If it has none and all is selected, skip() may stand for its events that are not the first of their packet.
    bool has_steps(std::size_t class_index) const { return !plans_[class_index].steps.empty(); }
    void skip(std::size_t stream_index, Int128 last_ns) { streams_[stream_index].last_ns = last_ns; }
    // Reads ahead, for the processes that the trace tells only after their threads' first events. Due before any event.
    void learn_processes();
    // For a sink that has another timeline find them. Due before the first event, and not with Needs::waits.
    void ignore_messages() { messages_.reset(); }
    bool has_messages() const { return plans_.has_mpi(); }
    // Whether samples, call paths and counters need all streams of their process, in the order of time.
    bool follows_processes() const { return plans_.follows_processes(); }
    // Whether take() finds each event of reading() selected.
    bool selects_all() const { return !selector_; }
    // Whether the origin is known to have lost events.
    bool lacks_events(std::size_t origin) const { return lacks_events_[origin]; }

    Threads& threads() { return threads_; }
    const Threads& threads() const { return threads_; }
    const SpanNames& names() const { return names_; }
    const CallPaths& call_paths() const { return paths_; }
    const ObjectNames& object_names() const { return code_.objects(); }
    SpanFaults& faults() { return stacks_.faults(); }

private:
    struct Stream {
        std::uint64_t packet_serial = 0;  // 0 before its first event
        std::uint32_t origin = 0;
        // If streams are kept apart, all that most events need of the registry is here, in one cache line.
        ThreadId thread = 0;
        std::optional<TrackId> track;
        Int128 last_ns = 0;
    };

    std::unique_ptr<reader::Selector> choose_reading(const Selection& selection);
    std::vector<Range> find_ranges() const;
    std::optional<MessageMatcher> make_matcher();
    Scheduler::Chooses choice_by_owner();

    void take_earlier(const EventView& event);
    void enter_packet(const EventView& event, Int128 ns);
    void report(Loss loss, Range times, const EventView* next);
    Taken take_fully(const EventView& event, const Stream& stream, const ClassPlan& plan, Int128 ns);
    void take_other(const Step& step, const TakenEvent& event);
    void warn_of_early_ends(const std::vector<Int128>& last_ns);
    void transfer(const Step& step, const TakenEvent& event);

    reader::Pass& pass_;
    Sink& sink_;
    const Needs needs_;
    const Plans plans_;
    Selection reading_;
    bool reads_selection_ = true;                      // of the pass
    std::optional<Range> field_range_;                 // see Pass::has_range_of_field_times()
    std::unique_ptr<reader::Selector> selector_;       // null if all that is read is selected
    const std::vector<Range> ranges_ = find_ranges();  // by origin
    std::optional<reader::Merge> merge_;

    reader::GapWatch gaps_;
    reader::DamageWatch damage_;
    const reader::LossTimes loss_times_;
    std::vector<Stream> streams_;
    std::vector<bool> lacks_events_;  // by origin

    Threads threads_;
    SpanNames names_;
    CallPaths paths_{names_};
    AddressSpaces code_{pass_, threads_, names_, paths_};
    std::optional<MessageMatcher> messages_ = make_matcher();
    SpanStacks stacks_;
    Scheduler scheduler_;
    Definitions definitions_{threads_};
    SpanMatcher spans_;
    Counters counters_{threads_, definitions_, sink_, ranges_, loss_times_};
    Flows flows_{threads_, definitions_, sink_, loss_times_, ranges_.size()};
    FileTables files_{threads_, definitions_, scheduler_, loss_times_};
    ProgramEvents program_{threads_, code_, paths_, stacks_, sink_, messages_&& needs_.waits ? &*messages_ : nullptr};

    ThreadId thread_ = 0;
    bool has_started_ = false, has_thread_ = false;
    std::optional<OwnerId> owner_;
    TrackId edge_track_ = 0;
    std::string scratch_;
};

// For reader::Pass::find_owners_with().
std::unique_ptr<reader::OwnerFinder> make_owner_finder(reader::Pass& pass, bool needs_process);

}  // namespace weft::analysis
