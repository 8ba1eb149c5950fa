#include "writer/process.hpp"

#include <pthread.h>

#include <algorithm>

#include "schema/entries.hpp"
#include "writer/threads.hpp"

namespace weft::writer {
namespace {

std::atomic<Process*> started = nullptr;

// The loader runs this after the destructors of all that depends on this library, which may still record.
__attribute__((destructor)) void finish_process() {
    if (Process* process = started) process->finish();
}

}  // namespace

Process& Process::instance() {
    static Process* const process = started = new Process;
    return *process;
}

Process::Process() {
    watch_thread_exits();
    // A Lock in two halves. The mutex guards the saved mask too.
    static sigset_t mask_before_fork;
    static constexpr auto lock = [] {
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        instance().mutex_.lock();
        Spool::mutex().lock();
        mask_before_fork = before;
    };
    static constexpr auto unlock = [] {
        const sigset_t before = mask_before_fork;
        Spool::mutex().unlock();
        instance().mutex_.unlock();
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    };
    pthread_atfork(lock, unlock, [] {
        {
            const Uninterrupted uninterrupted;
            for (TraceState& trace : instance().traces_) trace.leave_streams_to_parent();
            OpenPacket::forget_mappings();
            forget_thread();
            instance().pid_ = getpid();
        }
        unlock();
    });
}

TraceState& Process::open(const char* folder, const weft_options& options, Part part) {
    const Lock lock{mutex_};
    const Settings settings{folder, options, part};
    SharedFolder shared{settings};
    const auto known =
        std::find_if(traces_.begin(), traces_.end(), [&](const TraceState& t) { return t.is_in(shared); });
    if (known != traces_.end()) known->check_metadata();
    TraceState& trace = known != traces_.end() ? *known : traces_.emplace_back(std::move(shared), settings);
    trace.open(settings, registry_);
    return trace;
}

TraceState& Process::open_rank(std::int32_t rank, std::int32_t rank_count) {
    const weft_entry count{.name = rank_count_entry, .integer = rank_count};
    TraceState& trace = open(nullptr, {.environment = &count, .environment_count = 1}, Part::rank);
    const Lock lock{mutex_};
    if (StreamState* stream = trace.rank_stream(rank, rank_count)) adopt_stream(*stream);
    return trace;
}

void Process::add_environment(TraceState& trace, const std::vector<EnvironmentEntry>& entries) {
    const Lock lock{mutex_};
    trace.declare(registry_, entries);
}

StreamState& Process::chosen_stream(TraceState& trace, std::uint64_t id, std::optional<std::uint32_t> cpu_id) {
    const Lock lock{mutex_};
    return trace.chosen_stream(id, cpu_id);
}

weft_event& Process::declare(const weft_event& description) {
    const Lock lock{mutex_};
    return registry_.add(description).description;
}

void Process::close(TraceState& trace) noexcept {
    const Lock lock{mutex_};
    trace.close();
}

void Process::announce(weft_event& event) noexcept {
    const Lock lock{mutex_};
    enrol(event);
    for (TraceState& trace : traces_) {
        if (trace.is_open()) catch_up(trace);
    }
}

void Process::declare_late(TraceState& trace, weft_event& event) noexcept {
    if (trace.declaration.is_waiting() && __atomic_load_n(&event.index, __ATOMIC_RELAXED) != 0) return;
    const Lock lock{mutex_};
    enrol(event);
    catch_up(trace);
}

void Process::enrol(weft_event& event) noexcept {
    if (event.index != 0 || event.disabled) return;
    try {
        const weft_event& known = registry_.add(event).description;
        __atomic_store_n(&event.disabled, known.disabled, __ATOMIC_RELAXED);
        __atomic_store_n(&event.index, known.index, __ATOMIC_RELEASE);
    } catch (const std::exception& failure) {
        tell({failure.what(), "; it is not recorded"});
        __atomic_store_n(&event.disabled, true, __ATOMIC_RELAXED);
    }
}

void Process::catch_up(TraceState& trace) noexcept {
    if (trace.declaration.is_waiting()) return;
    try {
        trace.declare(registry_);
    } catch (const std::exception& failure) {
        trace.tell_once(Trouble::write, {"events of new classes are dropped: ", failure.what()});
        trace.declaration.start();
    }
}

void Process::finish() noexcept {
    // The child of a vfork() or a bare clone() has run no handler, and these are its parent's streams.
    if (pid_ != getpid()) return;
    const Lock lock{mutex_};
    for (TraceState& trace : traces_) trace.finish();
    if (!traces_.empty()) registry_.filter().tell_if_nothing_matched();
}

}  // namespace weft::writer
