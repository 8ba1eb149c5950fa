// Follows a kernel's scheduler: which thread runs on each CPU, what the others wait for, and when an id passes to a new
// thread. The numbers of a thread's states are Linux's. Where switches give none, what comes next tells: a thread that
// is woken was blocked, and one that just runs again was ready.
#pragma once

#include <functional>

#include "analysis/model/span_stacks.hpp"
#include "analysis/model/taken_event.hpp"
#include "reader/loss_times.hpp"

namespace weft::analysis {

class Scheduler {
public:
    // Whether the selection takes what an event begins for a thread. A switch is the previous thread's event, but what
    // it begins for the next thread belongs to the next thread.
    using Chooses = std::function<bool(const TakenEvent&, ThreadId)>;

    struct Parts {
        Threads& threads;
        SpanNames& names;
        SpanStacks& stacks;
        Sink& sink;
        const reader::LossTimes& loss_times;
        const std::vector<Range>& ranges;
        Chooses chooses;                                                // empty if all is chosen
        std::function<Int128(std::size_t stream_index)> last_event_ns;  // so far
        bool tells_wakers = false, names_turns = true;
    };

    // Looks ahead to each CPU's first switch, which tells whose its earlier events are.
    Scheduler(reader::Pass& pass, const Plans& plans, Parts parts);

    // Says whether the sink was given the event as a span's begin or end.
    bool apply(const Step& step, const TakenEvent& event);

    // The event's stream has lost others since `last_ns`, and has switches or not.
    void lose(const TakenEvent& event, Int128 last_ns, bool has_switches);
    // How often the thread may have run without a record of it.
    std::uint32_t losses_of(ThreadId thread) const { return thread < states_.size() ? states_[thread].losses : 0; }
    // After an exec, the spans of the old program end with the system call.
    bool has_left_program(ThreadId thread) { return std::exchange(state_of(thread).has_left_program, false); }

    // Of the origin's time up to `ns`, until when it has the switches of all its CPUs. No later event may have been
    // taken.
    Int128 has_all_cpus_until(std::uint32_t origin, Int128 ns);

    // `end_of(stream_index)` is how long that stream is known to lack no switch.
    void finish(const std::vector<Int128>& last_ns, const std::function<Int128(std::size_t)>& end_of,
                reader::ProblemLog& problems);

private:
    struct State {
        enum class Kind : std::uint8_t { unknown, running, ready, blocked, ready_or_blocked };

        Int128 since_ns = 0;
        Cpu* cpu = nullptr;  // while it runs
        std::optional<NameId> running_name;
        std::uint32_t losses = 0, damage_before = 0;
        Kind kind = Kind::unknown;
        bool is_chosen = false, was_woken = false, has_been_seen = false;
        bool is_exiting = false, may_be_dead = false, has_left_program = false;
    };
    struct CpuState {
        std::optional<Int128> untold_since_ns;  // its thread has run since then, and has no span yet
        std::size_t stream_index = 0;           // of its switches
        std::optional<Int128> switched_ns;
        bool is_chosen = true, is_in_timer = false;
    };
    struct OriginState {
        Int128 first_ns = 0;
        std::uint64_t switches = 0, unexpected_switches = 0;
        const std::string* switch_advice = nullptr;
        bool infers_states = false, has_left_idle = false;
    };

    struct StreamEnd {
        Int128 ns = 0;  // of its last packet
        std::size_t stream_index = 0;
    };

    void find_stream_ends(const reader::Catalog& catalog, const Plans& plans);
    State& state_of(ThreadId thread) { return states_.grown_to(thread); }
    CpuState& state_of(const Cpu& cpu);
    void look_ahead(reader::Pass& pass, const Plans& plans);
    void look_for_wakeups(reader::Pass& pass, const Plans& plans);
    void watch(Cpu& cpu, Int128 until_ns);
    bool chooses(const TakenEvent& event, ThreadId thread) const {
        return parts_.chooses ? parts_.chooses(event, thread) : event.is_chosen;
    }

    void prefetch(const Cpu& cpu, std::int64_t id);
    bool switch_threads(const Step& step, const TakenEvent& event);
    bool end_turn(Cpu& cpu, std::optional<ThreadId> previous, const TakenEvent& event);
    void switch_out(ThreadId thread, std::optional<std::int64_t> linux_state, const TakenEvent& event);
    bool switch_in(Cpu& cpu, ThreadId thread, const TakenEvent& event);
    void lose_thread_of(Cpu& cpu);
    void wake(const Step& step, ThreadId thread, const TakenEvent& event);
    void tell_waker(const Step& step, ThreadId thread, const TakenEvent& event);
    void exec(const Step& step, const TakenEvent& event, Cpu& cpu);
    ThreadId thread_in(const Step& step, const TakenEvent& event, Cpu& cpu);
    void rename(ThreadId thread, std::string_view name);
    void retire(ThreadId thread, Int128 ns);
    void begin_state(ThreadId thread, State::Kind kind, const TakenEvent& event);
    void end_state(ThreadId thread, Int128 ns, bool starts_running);
    SpanStacks::Begin turn_of(Cpu& cpu, ThreadId thread, Int128 ns, const TakenEvent& event);

    Parts parts_;
    Threads& threads_ = parts_.threads;
    SpanStacks& stacks_ = parts_.stacks;
    ChunkedVector<State> states_;  // by thread
    std::vector<CpuState> cpus_;
    std::vector<OriginState> origins_;
    std::vector<std::vector<StreamEnd>> stream_ends_;  // by origin, the earliest last
    std::uint32_t damage_ = 0;  // how many losses have turned up, which LossTimes may not have foreseen
    std::optional<NameId> name_of_all_turns_;
    std::string scratch_, label_;
};

}  // namespace weft::analysis
