// The one recording of a process, which MPI, OpenMP, file calls and sampling share.
#pragma once

#include <weft/record.h>

#include <algorithm>
#include <string_view>

#include "attachment.hpp"

namespace weft::recorder {

struct Session {
    std::atomic<weft_trace*> trace = nullptr;  // null before the start and after the end
    std::atomic<bool> is_paused = false;
    int process_id = 0;  // the child of a vfork() has another, and must leave everything alone
    // Changes when the numbers that threads have given to frames are no longer known to a reader.
    std::atomic<std::uint64_t> generation = 0;
    Front front{};
};
WEFT_API extern constinit Session session;

struct PathMemory;

// Only its own thread and that thread's signal handlers touch it.
struct Thread {
    // The thread's stream takes no sample while one of these three is set: it would come between two events whose
    // times are already fixed.
    const Entry* entry = nullptr;  // of the recorded call that it is in
    bool is_busy = false;          // in the recorder
    bool is_waiting = false;       // for other threads of OpenMP

    bool has_timer = false;
    bool watches_cores = false;    // only the thread that has started MPI does
    bool is_crowded = false;       // it often lacks a core
    std::uint8_t close_looks = 0;  // how many more times it looks often at its waits for a core
    std::uint16_t openmp_depth = 0;
    std::uint64_t next_look_ns = 0, last_look_ns = 0, first_look_ns = 0;
    std::uint64_t ready_ns = 0, first_ready_ns = 0;  // its waits for a core so far, at its last and first looks
    std::uint64_t timer_start_cpu_ns = 0;
    std::uint64_t cpu_ns = 0;       // at its last sample
    std::uint64_t deferred_ns = 0;  // of samples that its stream could not take
    void* timer = nullptr;
    PathMemory* paths = nullptr;
};
[[gnu::tls_model("initial-exec")]] WEFT_API extern constinit thread_local Thread thread;

// Sets a member of the thread for its own lifetime, in an order that a signal handler can rely on.
template <class Value>
class Scoped {
public:
    [[gnu::always_inline]] Scoped(Value& variable, Value value) : variable_{variable}, before_{variable} {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        variable = value;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    Scoped(const Scoped&) = delete;
    Scoped& operator=(const Scoped&) = delete;
    [[gnu::always_inline]] ~Scoped() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        variable_ = before_;
    }

private:
    Value& variable_;
    Value before_;
};

// Of the threads that exist at start(), only those that exist now are sampled. Called before MPI starts threads of its
// own, whose rare samples would give a rank further streams at random.
WEFT_API void note_earlier_threads();

// Starts sampling and all else. A process that has become a rank may start again. The next look says what the process
// is.
WEFT_API void start(weft_trace* trace);
WEFT_API void stop();
// Has the thread's end release what it holds. Async-signal-safe after start().
void watch_thread_end();

// Null while nothing is to be recorded.
inline weft_stream* recording_stream() {
    weft_trace* trace = session.trace.load(std::memory_order_relaxed);
    return trace != nullptr && !session.is_paused.load(std::memory_order_relaxed) ? weft_thread_stream(trace) : nullptr;
}

// A signal handler may have recorded since the clock was read, and a stream's time must not go back.
inline std::uint64_t time_in(const weft_stream* stream, std::uint64_t ns) { return std::max(ns, stream->cursor.time); }

// The number of the frame from which `entry` was called, or 0. Its events come before this returns, at the time of
// the stream's last. So a call that began earlier can still be recorded.
WEFT_API std::uint32_t caller_of(const Entry& entry, weft_stream* stream);

// `name` ends in a null.
WEFT_API void enter_region(weft_stream* stream, std::uint64_t ns, std::string_view name, std::uint32_t caller);
WEFT_API void exit_region(weft_stream* stream, std::uint64_t ns, std::string_view name);

// Records what has gathered since the thread's last look: deferred samples, its waits for a core, the process's memory
// and its totals of files.
WEFT_API void look_around(weft_stream* stream, std::uint64_t ns);
WEFT_API void look_around_now();
inline void look_around_if_due(weft_stream* stream, std::uint64_t ns) {
    if (ns >= thread.next_look_ns) [[unlikely]]
        look_around(stream, ns);
}

// Whether the thread is within the writer, or within a recorded call that a longjmp() has not left.
bool is_inside_call(Address stack_pointer);

}  // namespace weft::recorder
