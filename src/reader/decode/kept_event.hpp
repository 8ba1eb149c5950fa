// Copies of events, which stay valid after the reader has advanced, for as long as it or a clone lasts.
#pragma once

#include <weft/reader.hpp>

#include <cstring>
#include <memory>

namespace weft::reader {

// What the events of one packet share.
std::shared_ptr<const detail::PacketState> copy_of(const detail::PacketState& packet);

inline std::size_t bytes_of(const detail::EventState& event) { return (event.end_bits + 7) / 8 - event.start_bits / 8; }

// The room for an event's frame, its bytes, and the slack after those.
inline std::size_t words_to_copy(const EventView& event) {
    return event.state().frame_marks + (bytes_of(event.state()) + 7) / 8 + detail::slack_bytes / 8;
}

// `packet` is the copy of the event's. It and `room` must last as long as the result.
[[gnu::always_inline]] inline EventView copy_of(const EventView& event, const detail::PacketState* packet,
                                                std::uint64_t* room) {
    EventView copy = event;
    detail::EventState& state = copy.state();
    room[0] = state.frame[0];
    for (std::size_t i = 1; i < state.frame_marks; ++i) room[i] = state.frame[i];
    // In steps that the slack on both sides has room for, since most events then take one or two.
    char* const bytes = reinterpret_cast<char*>(room + state.frame_marks);
    const char* const original = state.address.at_bit(state.start_bits);
    for (std::size_t at = 0, size = bytes_of(state); at < size; at += detail::slack_bytes)
        std::memcpy(bytes + at, original + at, detail::slack_bytes);
    // Positions count from the packet's start, so only the address that they are added to changes.
    state.packet = packet;
    state.frame = room;
    state.address = {bytes, state.start_bits / 8};
    return copy;
}

}  // namespace weft::reader
