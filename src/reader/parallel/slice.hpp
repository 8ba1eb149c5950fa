// The events of a short stretch of time, in order. They are copies, so any thread may work on them.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <span>
#include <vector>

#include "reader/decode/kept_event.hpp"
#include "reader/order/merge.hpp"

namespace weft::reader {

class Slice {
public:
    struct Time {
        Int128 ns = 0;
        std::uint64_t cycles = 0;
    };
    struct PlacedProblem {
        std::size_t next_event = 0;  // an index, or the number of events if it follows them all
        Problem problem;
    };

    std::span<const EventView> events() const { return {events_.data(), count_}; }
    // Of the last event before these that has one.
    const std::optional<Time>& time_before() const { return time_before_; }
    // From which a merge starts with the first event. Only some slices have one.
    std::optional<Checkpoint>& checkpoint() { return checkpoint_; }

    // What the reading has met and read, if it is not that of the caller's own pass.
    std::vector<PlacedProblem>& problems() { return problems_; }
    std::size_t bytes_read() const { return bytes_read_; }

private:
    friend class SliceQueue;

    // Long enough to make handing it over rare, and short enough for several to stay in the shared cache.
    static constexpr std::size_t most_events = 4096, room_words = 16 * most_events;

    // `packet` is the copy of the event's. Returns false if the slice is now full.
    [[gnu::always_inline]] bool add(const EventView& event, const detail::PacketState* packet) {
        const std::size_t words = words_to_copy(event);
        if (used_words_ + words > room_words) [[unlikely]] {
            extra_room_.resize(words);
            events_[count_++] = copy_of(event, packet, extra_room_.data());
            return false;
        }
        events_[count_++] = copy_of(event, packet, &room_[used_words_]);
        used_words_ += words - detail::slack_bytes / 8;  // the next event serves as this one's slack
        return count_ < most_events;
    }
    void clear() {
        count_ = used_words_ = bytes_read_ = 0;
        extra_room_ = {};
        ended_packets_.clear();
        checkpoint_.reset();
        problems_.clear();
    }

    std::vector<EventView> events_ = std::vector<EventView>(most_events);
    std::size_t count_ = 0, used_words_ = 0;
    std::vector<std::uint64_t> room_ = std::vector<std::uint64_t>(room_words);
    std::vector<std::uint64_t> extra_room_;  // for a last event that `room_` cannot hold
    // No later slice has events of these, and slices are done with in their order.
    std::vector<std::shared_ptr<const detail::PacketState>> ended_packets_;

    std::uint64_t number_ = 0;
    std::optional<Time> time_before_;
    std::optional<Checkpoint> checkpoint_;
    std::vector<PlacedProblem> problems_;
    std::size_t bytes_read_ = 0;
};

}  // namespace weft::reader
