// Copies of events, which stay valid after the reader has advanced.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <span>
#include <vector>

namespace weft::reader {

class KeptEvent {
public:
    // The room that a copy needs for its frame and its bytes.
    static std::size_t words_for(const EventView& event) {
        const detail::EventState& state = event.state();
        return state.frame_marks + (state.end_bits / 8 - state.start_bits / 8 + detail::slack_bytes) / 8;
    }

    // `packet` is EventKeeper's for this event. `room` must last as long as the copy, and so must the reader or a
    // clone.
    KeptEvent(const EventView& event, std::shared_ptr<const detail::PacketState> packet, std::uint64_t* room);

    const EventView& view() const { return view_; }

private:
    EventView view_;
    std::shared_ptr<const detail::PacketState> packet_;
};

// Copies what the events of a packet share, once for all of them. It serves one pass of one reader.
class EventKeeper {
public:
    explicit EventKeeper(const Reader& reader) : by_stream_(reader.streams().size()) {}

    const std::shared_ptr<const detail::PacketState>& packet_of(const EventView& event) {
        std::shared_ptr<const detail::PacketState>& kept = by_stream_[event.stream_index()];
        if (!kept || kept->serial != event.state().packet->serial) [[unlikely]]
            kept = copy(*event.state().packet);
        return kept;
    }

private:
    static std::shared_ptr<const detail::PacketState> copy(const detail::PacketState& packet);

    std::vector<std::shared_ptr<const detail::PacketState>> by_stream_;
};

}  // namespace weft::reader
