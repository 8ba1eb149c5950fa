#include "writer/streams/stream.hpp"

#include <algorithm>
#include <cerrno>

#include "writer/process.hpp"
#include "writer/trace.hpp"

namespace weft::writer {
namespace {

// How far the cycle counter may seem to go back when a thread moves to another processor.
constexpr std::uint64_t max_skew_ns = 1'000'000;

constexpr std::size_t escape_bytes = 1;

}  // namespace

StreamState::StreamState(TraceState& parent, StreamUse how, const StreamOwner& owner) noexcept
    : weft_stream{.clock = parent.host().clock,
                  .class_ids = parent.class_ids().for_plain_headers(),
                  .trace = &parent,
                  .context_bytes = parent.event_context_bytes(),
                  .busy = how != StreamUse::chosen && how != StreamUse::thread,
                  .compact_ids = parent.class_ids().for_compact_headers()},
      use{how},
      files_{parent.destination(), parent.spool(), owner, cursor} {}

void StreamState::shift_clock(std::int64_t ns) noexcept {
    const Lock lock{mutex_};
    clock.offset_ns += static_cast<std::uint64_t>(ns);
    compact_step_ns = 0;
    weft_cursor_rewind(&cursor, weft_clock_now(&clock));
}

TraceState& StreamState::parent() const noexcept { return TraceState::of(trace); }

bool StreamState::start() noexcept {
    const Lock lock{mutex_};
    int error = files_.claim();
    if (error == EEXIST) return false;
    // The caller's times are not known before the first event, and a packet needs one.
    if (error == 0 && parent().layout().clock != WEFT_CLOCK_CALLER) error = files_.make_room(0, weft_clock_now(&clock));
    if (error != 0) parent().tell_of_failed_write(error);
    parent().keep_flushing();
    return true;
}

weft_slot StreamState::begin_slowly(weft_event& event, std::uint64_t bytes, std::uint64_t time,
                                    bool time_is_given) noexcept {
    const auto id_plus_one = [&] {
        return parent().class_ids().id_plus_one(__atomic_load_n(&event.index, __ATOMIC_ACQUIRE));
    };
    if (id_plus_one() == 0) Process::instance().declare_late(parent(), event);
    if (!weft_is_enabled(&event)) return give_up();

    if (!accept_time(time, time_is_given)) {
        // The program cannot know of the recorder's samples in its thread's stream, so they must not cost it an event.
        if (time_is_given && use == StreamUse::thread && compact_ids != nullptr) {
            give_up();
            return weft_begin(parent().stream_for_given_times(*this), &event, bytes, &time);
        }
        parent().tell_once(Trouble::time, {"the event \"", event.name, "\" was refused: its time is ",
                                           time < WEFT_TIME_LIMIT ? "before that of the last one in its stream"
                                                                  : "not below 2^63-1 ns"});
        drop(cursor.time);
        return give_up();
    }
    if (bytes > WEFT_MAX_PAYLOAD_BYTES) {
        parent().tell_once(Trouble::size, {"the event \"", event.name, "\" was dropped: it takes more than 256 MiB"});
    } else if (bytes > max_packet_bytes && bytes > max_payload_bytes(event)) {
        parent().tell_once(Trouble::size, {"the event \"", event.name,
                                           "\" was dropped: it is too large for so many arrays within arrays"});
    } else if (id_plus_one() != 0 && make_room((compact_ids != nullptr ? escape_bytes : context_bytes) + bytes, time)) {
        const auto id = static_cast<std::uint16_t>(id_plus_one() - 1);
        return compact_ids != nullptr ? place_compactly(id, time) : weft_place(this, id, time);
    }
    drop(time);
    return give_up();
}

weft_slot StreamState::place_compactly(std::uint16_t id, std::uint64_t time) noexcept {
    if (id < WEFT_COMPACT_ESCAPE && time - cursor.time < compact_step_ns)
        return {this, weft_cursor_begin_compact(&cursor, static_cast<std::uint8_t>(id), time)};
    unsigned char* at = reinterpret_cast<unsigned char*>(cursor.packet) + cursor.used_bytes;
    *at = WEFT_COMPACT_ESCAPE;
    const weft_event_header whole{id, time};
    cursor.time = time;
    compact_step_ns = 1U << WEFT_COMPACT_TIME_BITS;
    return {this, weft_put(at + escape_bytes, &whole, sizeof whole)};
}

bool StreamState::accept_time(std::uint64_t& time, bool time_is_given) const noexcept {
    if (time >= WEFT_TIME_LIMIT) return false;
    if (time >= cursor.time) return true;
    const bool is_skew = clock.ns_per_cycle != 0 && cursor.time - time < max_skew_ns;
    if (time_is_given || !(is_skew || parent().clock_stands_still())) return files_.is_blank();
    time = cursor.time;
    return true;
}

bool StreamState::make_room(std::uint64_t bytes, std::uint64_t time) noexcept {
    if (time >= cursor.time && weft_cursor_fits(&cursor, bytes)) return true;
    if (growth_.is_waiting()) return false;

    const Lock lock{mutex_};
    compact_step_ns = 0;
    const int error = files_.make_room(bytes, time);
    if (error == StreamFiles::event_too_large) {
        parent().tell_once(Trouble::size, {"an event was dropped: it is too large for the cap on a stream's size"});
    } else if (error == StreamFiles::at_size_cap) {
        parent().tell_once(Trouble::cap, {"a stream has reached the cap on its size; further events are dropped"});
    } else if (error != 0) {
        parent().tell_of_failed_write(error);
    }
    if (error != 0 && error != StreamFiles::event_too_large) growth_.start();
    if (error == 0 && parent().has_stray_drops()) count_drops(parent().take_stray_drops());
    parent().keep_flushing();
    return error == 0;
}

void StreamState::drop(std::uint64_t time) noexcept {
    {
        // While the stream is busy and has room, its packet stays mapped.
        std::optional<Lock> lock;
        if (__atomic_load_n(&cursor.capacity_bytes, __ATOMIC_RELAXED) == 0) lock.emplace(mutex_);
        compact_step_ns = 0;
        cursor.time = std::max(cursor.time, time);
        if (cursor.packet != nullptr) {
            weft_publish(&cursor.packet->time_end, cursor.time);
            return count_drops(1);
        }
    }
    parent().count_drop_in_any_stream();
}

// The stream's user and count_stray_drops() may both be here at once.
void StreamState::count_drops(std::uint64_t count) noexcept {
    __atomic_add_fetch(&cursor.events_discarded, count, __ATOMIC_RELAXED);
    __atomic_add_fetch(&cursor.packet->events_discarded, count, __ATOMIC_RELEASE);
}

bool StreamState::count_stray_drops() noexcept {
    const Lock lock{mutex_};
    if (cursor.packet != nullptr) count_drops(parent().take_stray_drops());
    return cursor.packet != nullptr;
}

weft_slot StreamState::give_up() noexcept {
    __atomic_store_n(&busy, false, __ATOMIC_RELEASE);
    return {};
}

void StreamState::flush() noexcept {
    const Lock lock{mutex_};
    if (const int error = files_.flush()) parent().tell_of_failed_write(error);
}

bool StreamState::finish() noexcept {
    const Lock lock{mutex_};
    const int error = files_.finish();
    if (error != 0) parent().tell_of_failed_write(error);
    return error == 0;
}

void StreamState::close_if_idle() noexcept {
    const Lock lock{mutex_};
    if (__atomic_load_n(&cursor.capacity_bytes, __ATOMIC_RELAXED) != 0 || __atomic_load_n(&busy, __ATOMIC_ACQUIRE))
        return;
    if (const int error = files_.detach()) parent().tell_of_failed_write(error);
    growth_.stop();
}

}  // namespace weft::writer
