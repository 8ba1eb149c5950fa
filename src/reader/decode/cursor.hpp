// Walks the events of one lane. An event takes two calls: advance() reads its header, which is all that the merge
// needs, and load() finds its fields once its turn has come.
#pragma once

#include <weft/detail/layout.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include "reader/catalog/lanes.hpp"
#include "reader/decode/wrap_watch.hpp"

namespace weft::reader {

// Orders events by time, in nanoseconds after the earliest clock's zero. Times that 64 bits cannot tell apart get the
// same key, and the merge then looks closer.
using Key = std::uint64_t;
inline constexpr Key no_time_key = 0, last_key = ~Key{0} - 1, end_key = ~Key{0};

// What the cursors of one reader share.
struct CursorContext {
    FilePool& pool;
    ProblemLog& problems;
    Int128 key_origin_ns = 0;
    // The traces are still being written, so an event that cannot be decoded may only be early: its class or its last
    // bytes may be on their way. The cursor then stops there.
    bool waits_for_more = false;
    std::uint64_t packets_entered = 0;
    Tape header_tape;
};

inline Key key_of(Int128 ns, const CursorContext& context) {
    return static_cast<Key>(std::clamp<Int128>(ns - context.key_origin_ns + 1, 1, last_key));
}

// An event in a lane, or the lane's end. Unlike a Bookmark, it holds only for one catalog.
struct CursorPlace {
    std::size_t run_index = 0;
    std::uint64_t packet_offset_bytes = 0, position_bits = 0, clock = 0;
};

class alignas(64) Cursor {
public:
    Cursor(const Lane& lane, CursorContext& context) : Cursor{lane, context, {context.pool, 64 << 10}} {}
    Cursor(const Lane& lane, CursorContext& context, Window window);

    // Leaves out the packets that are sure to be outside a range of time. Call before the first advance().
    void restrict_to(Range ns);
    // Leaves out the packets before this one. Times are right only if packets have full start timestamps.
    void start_at(std::size_t run_index, std::uint64_t offset_bytes);

    // Leaves out the packets that start outside this byte range of the lane's concatenated runs. Call before the first
    // advance(). Times are right only if packets have full start timestamps.
    void keep_bytes(std::uint64_t begin, std::uint64_t end);

    // Goes to the next event, after load() of this one, and returns its key or else end_key.
    [[gnu::always_inline]] Key advance() { return advance_in_place() ? key() : advance_slowly(); }

    // The same if it takes no other packet, no read and no message, so that the loaded event stays valid.
    [[gnu::always_inline]] bool advance_in_place() {
        const QuickHeader& quick = *quick_;
        const std::uint64_t start = align(position_, quick.align_mask), end = start + quick.size_bits;
        if (position_ >= events_end_ || end > limit_) [[unlikely]]
            return false;
        const char* const header = address_.at_bit(start);
        std::uint64_t id = 0, clock = clock_;
        if (!quick.read(header, id, clock)) [[unlikely]]
            return false;
        const EventPlan* const event = by_small_id_[id];
        if (event == nullptr || start % 8 != 0) [[unlikely]]
            return false;
        event_ = event;
        event_start_ = std::exchange(position_, end);
        clock_ = clock;
        // With many streams, this one's next turn is far enough off for its bytes to arrive.
        __builtin_prefetch(header + 80);
        return true;
    }

    // Of the event that advance() went to.
    [[gnu::always_inline]] Key key() const {
        Key key = 0;
        if (has_plain_key_ && !__builtin_add_overflow(clock_, key_offset_, &key) && key <= last_key) [[likely]]
            return key;
        return scaled_key();
    }

    // Finds the event's fields. If that fails, it is reported, and the next advance() goes to the next packet.
    // `event` is valid until then, or until the tape, which must not be empty, is used again.
    [[gnu::always_inline]] bool load(Tape& tape, detail::EventState& event) {
        const Plan& body = event_->body;
        if (!body.is_fixed) return load_by_steps(tape, event);
        const std::uint64_t start = align(position_, body.align_mask), end = start + body.size_bits;
        if (end > limit_ || end == event_start_) [[unlikely]]
            return load_slowly(tape, event, true);
        tape[0] = start;
        position_ = end;
        describe_event(tape, 1, end, event);
        return true;
    }

    // After load(): passes the next events for as long as they have a fixed size and advance_in_place() would, and
    // tells `count` the class index and the time of each. One look-up then leads from a header to the next.
    template <typename Count>
    [[gnu::always_inline]] void skim(const Count& count) {
        if (position_ % 8 != 0) return;
        const QuickHeader quick = *quick_;
        const std::uint64_t* const fixed_bytes = plan_->fixed_bytes.data();
        const std::uint64_t limit = std::min(limit_, events_end_) / 8, header_bytes = (quick.size_bits + 7) / 8;
        const char* header = address_.at_bit(position_);
        for (std::uint64_t at = position_ / 8, id = 0, clock = clock_; at + header_bytes < limit;) {
            if (!quick.read(header, id, clock)) return;
            const std::uint64_t bytes = fixed_bytes[id];
            if (bytes == 0 || bytes > limit - at) return;
            event_ = by_small_id_[id];
            event_start_ = 8 * at;
            position_ = 8 * (at += bytes);
            header += bytes;
            count(class_index(), clock_ = clock);
        }
    }

    // The same as load(), but it leaves the event to be loaded again, and reports nothing.
    bool peek(Tape& tape, detail::EventState& event) { return load_slowly(tape, event, false); }

    // Where another cursor would go on: at the event that advance() went to, or after the last one.
    Bookmark bookmark() const;
    // Like bookmark(), for a cursor on the same Lane object. After resume(), its first advance() goes to that event.
    CursorPlace place() const;
    void resume(const CursorPlace& place);

    // GCC takes a function that only prefetches for one without effect, and drops the calls that it has not inlined.
    [[gnu::always_inline]] void prefetch() const {
        for (const std::size_t offset : {0, 64, 128}) __builtin_prefetch(reinterpret_cast<const char*>(this) + offset);
    }
    [[gnu::always_inline]] void prefetch_event() const { __builtin_prefetch(address_.at_bit(position_ + 8 * 24)); }

    const Lane& lane() const { return *lane_; }
    // The last that it has entered, with or without events. Its serial is 0 if there is none.
    const detail::PacketState& packet() const { return packet_; }
    // Of the event that advance() went to.
    std::uint64_t cycles() const { return clock_; }
    std::size_t class_index() const { return event_->layout.index; }

private:
    void describe_event(const Tape& tape, std::size_t marks, std::uint64_t end, detail::EventState& event) const {
        event = {&event_->layout, &packet_, tape.data(), address_, clock_, event_start_, end, marks};
    }

    [[gnu::noinline]] Key scaled_key() const;
    [[gnu::noinline]] Key advance_slowly();
    [[gnu::noinline]] bool load_by_steps(Tape& tape, detail::EventState& event);
    [[gnu::noinline]] bool load_slowly(Tape& tape, detail::EventState& event, bool commit);
    std::uint64_t skip_early_packets(const PacketRun& run, Int128 ns);
    bool read_header();
    std::uint64_t decode_with_refills(const Plan& plan, std::uint64_t position, Tape& tape, Registers& registers,
                                      Fault& fault);
    bool refill(std::uint64_t needed_bits);
    void look_through(std::string_view bytes, std::uint64_t offset_in_packet);
    bool enter_next_packet();
    void enter_packet(const PacketHead& head, const PacketRun& run);
    void leave_packet();
    void check_time(std::uint64_t clock);
    void check_wrap(std::uint64_t clock, unsigned timestamp_bits);
    void give_up_packet(const std::string& what, const Fault& fault);
    void give_up_packet(Cause cause, std::string_view message, std::string hint);
    bool stall_if_early();
    bool is_blank_header(const Registers& header);
    bool is_filled(char fill, std::uint64_t end_bits) const;
    std::uint64_t packet_bits() const { return 8 * (next_offset_ - packet_.offset_bytes); }
    void report(Severity severity, Cause cause, std::uint64_t position_bits, std::string message,
                std::string hint = {});

    // What every event touches comes first. Positions count bits from the start of the packet.
    PacketAddress address_;
    std::uint64_t position_ = 0;
    std::uint64_t limit_ = 0;       // the end of the content, or of as much of it as the window holds
    std::uint64_t events_end_ = 0;  // no event starts at or after it; 0 sends advance() to the slow path
    std::uint64_t event_start_ = 0;
    std::uint64_t clock_ = 0;
    const EventPlan* event_ = nullptr;
    Key key_offset_ = no_time_key;
    const QuickHeader* quick_;
    const EventPlan* const* by_small_id_;
    bool has_plain_key_ = true;
    detail::PacketState packet_;

    const Lane* lane_;
    const StreamPlan* plan_;
    CursorContext* context_;
    HeadReader heads_;
    Window window_;
    std::string head_bytes_;  // a copy, since the window moves on through a large packet

    std::size_t run_index_ = 0;
    std::uint64_t next_offset_ = 0;                                   // of the next packet in that run
    const PacketRun* run_ = nullptr;                                  // null between packets
    std::pair<std::size_t, std::uint64_t> stop_{~std::size_t{0}, 0};  // no packet is read from this run and offset on
    std::uint64_t content_end_ = 0;
    std::size_t decoded_marks_ = 0;  // by the last decode_with_refills()
    std::optional<std::uint64_t> packet_end_time_;
    std::optional<std::uint64_t> last_event_time_;  // kept up by the slow path alone
    WrapWatch wraps_;
    bool at_first_event_ = false;
    std::optional<Int128> end_ns_;
    unsigned packets_past_end_ = 0;
    Bookmark last_read_;      // the end of the last packet that had events
    std::string read_error_;  // why the last refill brought nothing
};

}  // namespace weft::reader
