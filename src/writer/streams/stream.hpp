#pragma once

#include <weft/record.h>

#include <atomic>
#include <mutex>

#include "system/posix.hpp"
#include "writer/streams/stream_files.hpp"

namespace weft::writer {

class TraceState;

enum class StreamUse : std::uint8_t {
    chosen,   // the caller has named its id
    thread,   // leased to one thread at a time
    spare,    // for an event that interrupts another in its own stream; held by being busy
    lasting,  // for what a flight recorder must not overwrite; held by being busy
    // Aliases are always busy, so that their events go elsewhere.
    rank_alias,     // what a recorded program gets for its rank's id
    lasting_alias,  // see weft_lasting_stream()
};

// What lies behind a weft_stream. It is never freed, so no order of destruction at exit leaves a pointer dangling.
//
// Whoever has made the stream busy owns the cursor. The mutex guards which packet it points to, against the threads
// that flush and close. Everything is async-signal-safe, but for declaring a class late and starting a flusher.
//
// A compact timestamp counts from the event before, and the inline path takes the cursor's time for that event's. So
// whatever moves the cursor without an event sets `compact_step_ns` to 0.
class StreamState : public weft_stream {
public:
    StreamState(TraceState& parent, StreamUse how, const StreamOwner& owner) noexcept;

    static StreamState& of(weft_stream* stream) noexcept { return *static_cast<StreamState*>(stream); }
    TraceState& parent() const noexcept;

    // Creates the file and its first packet. False if the id is taken; any other failure leads to drops.
    bool start() noexcept;

    // Takes over from weft_begin_held(), with the stream busy, when one of its conditions fails.
    weft_slot begin_slowly(weft_event& event, std::uint64_t bytes, std::uint64_t time, bool time_is_given) noexcept;

    // For whoever has made the stream busy. The user is told why there is none.
    bool make_room(std::uint64_t bytes, std::uint64_t time) noexcept;

    void flush() noexcept;
    // At exit. False if the file is still to be brought up to date.
    bool finish() noexcept;

    // Counts what other streams have dropped while they had no packet to count it in. False if this has none either.
    bool count_stray_drops() noexcept;

    // Closing takes two steps, with fence_all_threads() between them: after the fence, a thread that has not made the
    // stream busy yet is sure to find no room, and so to wait for the mutex. A closed stream opens again when used.
    void withdraw_room() noexcept { __atomic_store_n(&cursor.capacity_bytes, 0, __ATOMIC_RELAXED); }
    void close_if_idle() noexcept;

    // In the child of a fork(). The stream stays busy for good, which sends its events elsewhere.
    void leave_to_parent() noexcept { busy = is_inherited = true; }

    bool is_blank() const noexcept { return files_.is_blank(); }
    // For a blank stream, by the thread that uses it.
    void shift_clock(std::int64_t ns) noexcept;

    std::uint32_t cpu_id() const noexcept { return files_.cpu_id(); }

    const StreamUse use;
    bool is_inherited = false;
    std::atomic<bool> is_leased = true;
    StreamState* next_in_trace = nullptr;
    StreamState* next_in_thread = nullptr;
    StreamState* for_given_times = nullptr;  // those may lie before the last MPI call or sample

private:
    bool accept_time(std::uint64_t& time, bool time_is_given) const noexcept;
    weft_slot place_compactly(std::uint16_t id, std::uint64_t time) noexcept;
    void count_drops(std::uint64_t count) noexcept;
    void drop(std::uint64_t time) noexcept;
    weft_slot give_up() noexcept;

    std::mutex mutex_;
    StreamFiles files_;
    Backoff growth_;
};

}  // namespace weft::writer
