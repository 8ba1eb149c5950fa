#include "analysis/model/scheduler.hpp"

#include <fmt/format.h>

#include "reader/catalog/gaps.hpp"
#include "reader/catalog/losses.hpp"
#include "reader/select/selector.hpp"

namespace weft::analysis {
namespace {

// Linux marks a preempted thread by a higher bit, whose place depends on its version.
constexpr std::int64_t not_runnable_bits = 0xFF;
constexpr std::int64_t sleeping_bits = 0x0F, exited_bits = 0x30;
constexpr std::int64_t dead_or_parked_bit = 0x40;  // before and since Linux 4.14
constexpr std::int64_t in_interrupt_bits = 0x58;   // of the flags of ftrace's events: hard, soft or NMI
constexpr std::size_t longest_thread_name = 15;

}  // namespace

Scheduler::Scheduler(reader::Pass& pass, const Plans& plans, Parts parts)
    : parts_(std::move(parts)), origins_(pass.catalog().origins.all.size()) {
    find_stream_ends(pass.catalog(), plans);
    if (!plans.has(Action::switch_threads)) return;
    look_ahead(pass, plans);
    look_for_wakeups(pass, plans);
    for (std::size_t i = 0; i < origins_.size(); ++i) {
        for (const auto& [file, is_own_tracer] : plans.rules().of_origin(i)) {
            if (is_own_tracer && !file->tracer.switch_advice.empty())
                origins_[i].switch_advice = &file->tracer.switch_advice;
        }
    }
}

// An RTOS declares all its events. Unless it does record wake-ups, every blocked thread would seem ready.
void Scheduler::look_for_wakeups(reader::Pass& pass, const Plans& plans) {
    reader::Tape tape(1);
    for (const reader::Lane& lane : pass.catalog().lanes) {
        const std::uint32_t origin = pass.catalog().origins.by_stream[lane.stream_index];
        Host& host = threads_.host_of(origin);
        if (!host.tells_turns || !plans.has(lane.stream->stream_class, Action::wake_thread)) continue;
        reader::ProblemLog problems;
        reader::CursorContext context = pass.cursor_context(problems);
        reader::Cursor cursor{lane, context, {pass.files(), 4096}};
        for (EventView event; !host.tells_states && cursor.advance() != reader::end_key;) {
            if (cursor.load(tape, event.state()) &&
                std::ranges::count(plans[event.class_index()].steps, Action::wake_thread, &Step::action) != 0)
                host.tells_states = origins_[origin].infers_states = true;
        }
    }
}

void Scheduler::find_stream_ends(const reader::Catalog& catalog, const Plans& plans) {
    stream_ends_.resize(catalog.origins.all.size());
    for (const reader::Lane& lane : catalog.lanes) {
        const reader::Stamp& last = lane.runs.back().last;
        const bool has_end = last.end_time >= last.start_time && last.end_time > lane.runs.front().first.start_time;
        if (&lane == &catalog.lanes_of(lane.stream_index).back() && has_end &&
            plans.has(lane.stream->stream_class, Action::switch_threads))
            stream_ends_[catalog.origins.by_stream[lane.stream_index]].push_back(
                {reader::end_ns(lane), lane.stream_index});
    }
    for (std::vector<StreamEnd>& ends : stream_ends_) std::ranges::sort(ends, std::greater{}, &StreamEnd::ns);
}

// Some tracers end each packet with its last event, which says nothing about the time after it.
Int128 Scheduler::has_all_cpus_until(std::uint32_t origin, Int128 ns) {
    for (std::vector<StreamEnd>& ends = stream_ends_[origin]; !ends.empty() && ends.back().ns < ns; ends.pop_back()) {
        if (parts_.last_event_ns(ends.back().stream_index) < ends.back().ns) return ends.back().ns;
    }
    return ns;
}

Scheduler::CpuState& Scheduler::state_of(const Cpu& cpu) {
    if (cpu.index >= cpus_.size()) [[unlikely]]
        cpus_.resize(cpu.index + 1);
    return cpus_[cpu.index];
}

// A first thread has run since tracing began. A stream's first packet may be older than that, since LTTng opens it with
// the channel; and it is newer if it has a start of its own, as in a snapshot.
void Scheduler::look_ahead(reader::Pass& pass, const Plans& plans) {
    const reader::Catalog& catalog = pass.catalog();
    std::vector<Int128> first_ns(catalog.origins.all.size(), reader::all_time.high);
    reader::Tape tape(1);
    for (const reader::Lane& lane : catalog.lanes) {
        const std::uint32_t origin = catalog.origins.by_stream[lane.stream_index];
        if (!threads_.has_scheduler(origin)) continue;
        reader::ProblemLog problems;
        reader::CursorContext context = pass.cursor_context(problems);
        reader::Cursor cursor{lane, context, {pass.files(), 4096}};
        std::optional<Int128> start_ns;
        for (EventView event; cursor.advance() != reader::end_key;) {
            if (!cursor.load(tape, event.state())) continue;
            if (!start_ns) {
                const Int128 ns = plans[event.class_index()].time_of(event).value_or(0);
                const Int128 packet_ns = lane.timeline.ns(lane.runs.front().first.start_time.value_or(event.cycles()));
                first_ns[origin] = std::min(first_ns[origin], ns);
                start_ns =
                    event.wide_ns() && (packet_ns < ns || reader::lacks_start(lane)) ? packet_ns : reader::all_time.low;
            }
            if (!plans.has(lane.stream->stream_class, Action::switch_threads)) break;
            const ClassPlan& plan = plans[event.class_index()];
            const auto step = std::ranges::find(plan.steps, Action::switch_threads, &Step::action);
            if (step == plan.steps.end() || !step->applies_to(event)) continue;
            threads_.host_of(origin).tells_turns = true;

            Cpu& cpu = threads_.cpu_of(event, plan);
            if (state_of(cpu).untold_since_ns) break;  // an earlier lane has told
            state_of(cpu) = {start_ns, lane.stream_index};
            const std::vector<reader::Gap> gaps = reader::find_gaps(lane);
            const bool follows_loss =
                problems.has_errors() || (!gaps.empty() && gaps[0].after <= &lane.runs[cursor.place().run_index]);
            if (const std::optional<std::int64_t> id = (*step)[Input::previous_thread].integer(event);
                id && !follows_loss) {
                cpu.thread = threads_.with_id(cpu, *id);
                rename(*cpu.thread, (*step)[Input::previous_name].text(event, scratch_));
                // With streams that start at different times, it may yet be seen on another CPU first.
                state_of(*cpu.thread).kind = State::Kind::running;
            }
            break;
        }
    }
    for (const Cpu& cpu : threads_.cpus()) {
        if (std::optional<Int128>& since = state_of(cpu).untold_since_ns)
            since = std::max(*since, first_ns[cpu.origin]);
    }
    for (std::size_t i = 0; i < origins_.size(); ++i) origins_[i].first_ns = first_ns[i];
}

bool Scheduler::apply(const Step& step, const TakenEvent& event) {
    if (step.action == Action::switch_threads) return switch_threads(step, event);
    Cpu& cpu = threads_.cpu_of(event.view, event.plan);
    if (step.action >= Action::enter_timer) state_of(cpu).is_in_timer = step.action == Action::enter_timer;
    const std::int64_t id = step[Input::thread].integer(event.view).value_or(0);
    if (id == 0 || step.action >= Action::enter_timer) return false;
    if (step.action == Action::wake_thread || step.action == Action::wake_new_thread) {
        prefetch(cpu, id);
        wake(step, thread_in(step, event, cpu), event);
        return false;
    }
    const std::optional<ThreadId> known = threads_.find(cpu, id);
    switch (step.action) {
        case Action::start_thread:
            if (known) retire(*known, event.ns);
            if (parts_.tells_wakers) tell_waker(step, thread_in(step, event, cpu), event);
            threads_.set_process(thread_in(step, event, cpu), step[Input::process].integer(event.view));
            break;
        case Action::exec: exec(step, event, cpu); break;
        case Action::name_thread: thread_in(step, event, cpu); break;
        case Action::end_thread:
            if (!known) break;
            state_of(*known).is_exiting = true;
            for (const TrackId track : threads_.tracks_of(*known)) stacks_.end_all(track, event.ns);
            break;
        default:
            threads_.set_process(known ? *known : thread_in(step, event, cpu),
                                 step[Input::process].integer(event.view));
    }
    return false;
}

// A thread that may have died, and comes back under another name, is another thread.
ThreadId Scheduler::thread_in(const Step& step, const TakenEvent& event, Cpu& cpu) {
    const std::int64_t id = step[Input::thread].integer(event.view).value_or(0);
    const std::string_view name = step[Input::thread_name].text(event.view, scratch_);
    ThreadId thread = threads_.with_id(cpu, id);
    if (state_of(thread).may_be_dead && !name.empty() && name != threads_[thread].name) [[unlikely]] {
        retire(thread, event.ns);
        thread = threads_.with_id(cpu, id);
    }
    rename(thread, name);
    return thread;
}

void Scheduler::rename(ThreadId thread, std::string_view name) {
    if (threads_.rename(thread, name) && parts_.names_turns) state_of(thread).running_name.reset();
}

void Scheduler::retire(ThreadId thread, Int128 ns) {
    for (const TrackId track : threads_.tracks_of(thread)) stacks_.end_all(track, ns);
    state_of(thread).kind = State::Kind::unknown;
    threads_.retire(thread);
}

// With many threads, the time goes to fetching their records, which can overlap.
[[gnu::always_inline]] inline void Scheduler::prefetch(const Cpu& cpu, std::int64_t id) {
    const std::optional<ThreadId> thread = threads_.find(cpu, id);
    if (!thread) return;
    __builtin_prefetch(&state_of(*thread));
    __builtin_prefetch(&threads_[*thread].name);
}

bool Scheduler::switch_threads(const Step& step, const TakenEvent& event) {
    Cpu& cpu = threads_.cpu_of(event.view, event.plan);
    std::optional<ThreadId> previous = cpu.thread;
    const std::optional<std::int64_t> id = step[Input::previous_thread].integer(event.view);
    prefetch(cpu, step[Input::thread].integer(event.view).value_or(0));
    if (id && (!previous || threads_[*previous].id != id)) previous = threads_.with_id(cpu, *id);
    if (previous) __builtin_prefetch(&state_of(*previous));
    if (previous) rename(*previous, step[Input::previous_name].text(event.view, scratch_));

    // Where CPUs share a stream, only the first is looked ahead to.
    OriginState& origin = origins_[event.origin];
    if (CpuState& own = state_of(cpu); !own.switched_ns && !own.untold_since_ns) [[unlikely]] {
        if (!parts_.loss_times.within(event.origin, origin.first_ns, event.ns) && damage_ == 0)
            own.untold_since_ns = origin.first_ns;
    }
    const bool is_unexpected = cpu.thread && cpu.thread != previous;
    ++origin.switches;
    origin.has_left_idle |= previous == cpu.idle_thread;
    origin.unexpected_switches += is_unexpected ? 1 : 0;
    state_of(cpu).is_chosen = event.is_in_chosen_stream;
    if (previous && !is_unexpected) watch(cpu, event.ns);
    const bool has_ended_span = end_turn(cpu, previous, event);
    if (previous && previous != cpu.idle_thread)
        switch_out(*previous, step[Input::previous_state].integer(event.view), event);
    state_of(cpu) = {std::nullopt, event.view.stream_index(), event.ns, event.is_in_chosen_stream};
    return switch_in(cpu, thread_in(step, event, cpu), event) || has_ended_span;
}

void Scheduler::watch(Cpu& cpu, Int128 until_ns) {
    const CpuState& state = state_of(cpu);
    const Range& range = parts_.ranges[cpu.origin];
    const Int128 since_ns = std::max(state.untold_since_ns.value_or(state.switched_ns.value_or(until_ns)), range.low);
    until_ns = std::min(until_ns, range.high);
    if (state.is_chosen && since_ns < until_ns) cpu.watched_ns += until_ns - since_ns;
}

bool Scheduler::end_turn(Cpu& cpu, std::optional<ThreadId> previous, const TakenEvent& event) {
    const TrackId track = threads_.track_of(cpu, Track::Kind::cpu);
    const bool is_expected = cpu.thread == previous;
    if (is_expected && stacks_.innermost(track) != nullptr) [[likely]]
        return stacks_.close(track, event.ns, Span::Ending::complete, &event.view);
    if (stacks_.end_unfollowed(track)) return false;

    const Int128 since_ns = is_expected || !cpu.thread ? state_of(cpu).untold_since_ns.value_or(event.ns) : event.ns;
    if (!is_expected) {
        stacks_.close_all(track, event.ns, Span::Ending::lost);
        lose_thread_of(cpu);
        if (previous) ++state_of(*previous).losses;
        for (const TrackId own : cpu.stand_in ? threads_.tracks_of(*cpu.stand_in) : std::vector<TrackId>{})
            stacks_.close_all(own, event.ns, Span::Ending::across_loss);
    }
    if (since_ns >= event.ns || !previous || previous == cpu.idle_thread || stacks_.is_full()) return false;
    stacks_.open(turn_of(cpu, *previous, since_ns, event), nullptr);
    return stacks_.close(track, event.ns, Span::Ending::bounded, &event.view);
}

void Scheduler::lose_thread_of(Cpu& cpu) {
    const std::optional<ThreadId> thread = std::exchange(cpu.thread, std::nullopt);
    if (!thread) return;
    State& state = state_of(*thread);
    ++state.losses;
    if (state.kind == State::Kind::running && (state.cpu == &cpu || state.cpu == nullptr))
        state.kind = State::Kind::unknown;
}

void Scheduler::switch_out(ThreadId thread, std::optional<std::int64_t> linux_state, const TakenEvent& event) {
    State& state = state_of(thread);
    const std::int64_t bits = linux_state.value_or(0);
    const bool is_runnable = linux_state && (bits & not_runnable_bits) == 0;
    const bool neither_runs_nor_sleeps = !is_runnable && (bits & sleeping_bits) == 0;
    if (neither_runs_nor_sleeps && (state.is_exiting || (bits & exited_bits) != 0)) return retire(thread, event.ns);
    const bool is_inferred = !linux_state && origins_[event.origin].infers_states;
    begin_state(thread,
                is_inferred   ? State::Kind::ready_or_blocked
                : is_runnable ? State::Kind::ready
                              : State::Kind::blocked,
                event);
    state.may_be_dead = neither_runs_nor_sleeps && (bits & dead_or_parked_bit) != 0;
    state.has_been_seen = true;
    state.is_chosen &= linux_state || is_inferred;
}

bool Scheduler::switch_in(Cpu& cpu, ThreadId thread, const TakenEvent& event) {
    cpu.thread = thread;
    if (thread == cpu.idle_thread) return false;
    // It cannot run on two CPUs, so the other one's record of its leaving is lost.
    if (const State& state = state_of(thread); state.kind == State::Kind::running && state.cpu != nullptr &&
                                               state.cpu != &cpu && state.cpu->thread == thread) [[unlikely]] {
        Cpu& other = *state.cpu;
        stacks_.close_all(threads_.track_of(other, Track::Kind::cpu), event.ns, Span::Ending::lost);
        lose_thread_of(other);
    }
    State& state = state_of(thread);
    if (state.kind == State::Kind::ready_or_blocked) state.kind = State::Kind::ready;
    end_state(thread, event.ns, true);
    state.kind = State::Kind::running;
    state.cpu = &cpu;
    state.may_be_dead = false;
    return stacks_.open(turn_of(cpu, thread, event.ns, event), &event.view);
}

SpanStacks::Begin Scheduler::turn_of(Cpu& cpu, ThreadId thread, Int128 ns, const TakenEvent& event) {
    std::optional<NameId>& name = parts_.names_turns ? state_of(thread).running_name : name_of_all_turns_;
    if (!name) {
        const Thread& known = threads_[thread];
        ((label_ = known.name.empty() ? std::string_view{"thread"} : known.name) += " [") +=
            fmt::format_int{*known.id}.c_str();
        name = parts_.names.intern(SpanKind::running, label_ += ']');
    }
    return {.ns = ns,
            .key = thread,
            .track = threads_.track_of(cpu, Track::Kind::cpu),
            .name = *name,
            .origin = event.origin,
            .is_chosen = chooses(event, thread)};
}

// The wake-up of a thread that is still on its CPU, or waits for one, changes nothing.
void Scheduler::wake(const Step& step, ThreadId thread, const TakenEvent& event) {
    State& state = state_of(thread);
    if (state.kind == State::Kind::running || state.kind == State::Kind::ready) return;
    if (state.kind == State::Kind::ready_or_blocked) state.kind = State::Kind::blocked;
    if (parts_.tells_wakers) tell_waker(step, thread, event);
    end_state(thread, event.ns, false);
    begin_state(thread, State::Kind::ready, event);
    state.was_woken = true;
    state.may_be_dead = false;
    state.has_been_seen |= step.action == Action::wake_new_thread;
}

// An interrupt has nothing to do with the thread that it happens to interrupt, and an idle CPU runs nothing else.
void Scheduler::tell_waker(const Step& step, ThreadId thread, const TakenEvent& event) {
    const State& state = state_of(thread);
    Cpu& cpu = threads_.cpu_of(event.view, event.plan);
    const bool is_first = state.kind == State::Kind::unknown && !state.has_been_seen && state.losses == 0;
    Wakeup wakeup{thread, {is_first ? reader::all_time.low : state.since_ns, event.ns}};
    wakeup.is_birth = step.action != Action::wake_thread;
    const bool is_sure = (is_first || state.kind == State::Kind::blocked) && state.damage_before == damage_ &&
                         !parts_.loss_times.within(event.origin, wakeup.sleep.low, event.ns);
    if (!is_sure) wakeup.sleep.low = event.ns;
    const SpanStacks::Frame* interrupt = cpu.interrupts_track ? stacks_.innermost(*cpu.interrupts_track) : nullptr;
    if (state_of(cpu).is_in_timer) {
        wakeup.interrupt = "a timer";
    } else if (interrupt != nullptr) {
        wakeup.interrupt = parts_.names[interrupt->begin.name].text;
    } else if (event.thread == cpu.idle_thread || threads_[event.thread].is_idle_task ||
               (step.bits(Input::linux_flags, event.view) & in_interrupt_bits) != 0) {
        wakeup.interrupt = "an interrupt";
    } else {
        wakeup.waker = event.thread;
    }
    parts_.sink.woke(wakeup);
}

// Any thread that calls exec takes over the id of its process's main thread.
void Scheduler::exec(const Step& step, const TakenEvent& event, Cpu& cpu) {
    const std::int64_t id = *step[Input::thread].integer(event.view);
    const std::int64_t old_id = step[Input::previous_thread].integer(event.view).value_or(id);
    const ThreadId thread = threads_.with_id(cpu, old_id != 0 ? old_id : id);
    if (threads_[thread].id != id) {
        if (const std::optional<ThreadId> first = threads_.find(cpu, id)) retire(*first, event.ns);
        threads_.change_id(thread, id);
        state_of(thread).running_name.reset();
    }
    threads_.set_process(thread, id);
    const std::string_view path = step[Input::path].text(event.view, scratch_);
    rename(thread, path.substr(path.rfind('/') + 1, longest_thread_name));

    const TrackId track = threads_.track_of(thread);
    const SpanStacks::Frame* const innermost = stacks_.innermost(track);
    const bool is_in_call = innermost != nullptr && innermost->begin.kind == SpanKind::system_call;
    state_of(thread).has_left_program = is_in_call;
    if (!is_in_call) stacks_.end_all(track, event.ns);
}

void Scheduler::begin_state(ThreadId thread, State::Kind kind, const TakenEvent& event) {
    State& state = state_of(thread);
    state.kind = kind;
    state.since_ns = event.ns;
    state.damage_before = damage_;
    state.is_chosen = chooses(event, thread);
    state.was_woken = false;
}

// While any CPU's events are lost, or once they have ended, the thread may have run there.
void Scheduler::end_state(ThreadId thread, Int128 ns, bool starts_running) {
    State& state = state_of(thread);
    if (state.kind != State::Kind::ready && state.kind != State::Kind::blocked) return;
    const std::uint32_t origin = threads_[thread].origin;
    if (state.damage_before != damage_ || parts_.loss_times.within(origin, state.since_ns, ns)) [[unlikely]] {
        ++state.losses;
        return;
    }
    const Int128 known_ns = has_all_cpus_until(origin, ns);
    if (known_ns != ns) ++state.losses;
    const Range& range = parts_.ranges[origin];
    const Range times{std::max(state.since_ns, range.low), std::min(known_ns, range.high)};
    if (!state.is_chosen || times.low > times.high) return;
    const bool begins_with_wakeup = state.was_woken && state.since_ns >= range.low;
    parts_.sink.state_ended({thread,
                             state.kind == State::Kind::ready ? ThreadState::Kind::ready : ThreadState::Kind::blocked,
                             times, begins_with_wakeup,
                             begins_with_wakeup && starts_running && known_ns == ns
                                 ? std::optional{static_cast<std::uint64_t>(ns - state.since_ns)}
                                 : std::nullopt});
}

void Scheduler::lose(const TakenEvent& event, Int128 last_ns, bool has_switches) {
    Cpu& cpu = threads_.cpu_of(event.view, event.plan);
    for (const TrackId track : cpu.stand_in ? threads_.tracks_of(*cpu.stand_in) : std::vector<TrackId>{})
        stacks_.close_all(track, last_ns, Span::Ending::across_loss);
    if (!has_switches) {
        if (cpu.thread) ++state_of(*cpu.thread).losses;
        return;
    }
    if (!parts_.loss_times.within(event.origin, last_ns - 1, event.ns + 1)) ++damage_;
    if (cpu.thread && state_of(cpu).switched_ns) watch(cpu, last_ns);
    stacks_.close_all(threads_.track_of(cpu, Track::Kind::cpu), last_ns, Span::Ending::bounded);
    lose_thread_of(cpu);
    state_of(cpu) = {event.ns, event.view.stream_index()};
}

// A thread that has only ever been woken may be running on a CPU that never switches.
void Scheduler::finish(const std::vector<Int128>& last_ns, const std::function<Int128(std::size_t)>& end_of,
                       reader::ProblemLog& problems) {
    for (std::uint32_t i = 0; i < origins_.size(); ++i) {
        const OriginState& origin = origins_[i];
        // A recording of some threads has only the switches away from those, and so none from an idle thread.
        const bool is_partial = origin.unexpected_switches * (origin.has_left_idle ? 2 : 20) > origin.switches;
        if (origin.switch_advice == nullptr || !is_partial) continue;
        threads_.host_of(i).tells_turns = false;
        problems.add(Severity::warning, Cause::unbalanced_spans,
                     threads_.prefix_of(i) + "many switches between threads are missing, so no thread has a time",
                     *origin.switch_advice);
    }
    for (Cpu& cpu : threads_.cpus()) {
        if (!cpu.running_track) continue;
        const Int128 end_ns = end_of(state_of(cpu).stream_index);
        if (cpu.thread) watch(cpu, end_ns);
        stacks_.close_all(*cpu.running_track, end_ns,
                          threads_.host_of(cpu.origin).tells_turns ? Span::Ending::bounded : Span::Ending::lost);
    }
    for (ThreadId thread = 0; thread < states_.size(); ++thread) {
        const State& state = states_[thread];
        if (state.has_been_seen && !state.may_be_dead) end_state(thread, last_ns[threads_[thread].origin], false);
    }
}

}  // namespace weft::analysis
