// Where a stream lacks events, as far as its packets' heads tell.
#pragma once

#include <weft/reader.hpp>

#include <optional>
#include <vector>

#include "reader/catalog/lanes.hpp"

namespace weft::reader {

struct Gap {
    std::uint64_t discarded_events = 0, lost_packets = 0;  // by the tracer's own count
    bool is_damage = false;
    const Lane* lane = nullptr;
    const PacketRun* after = nullptr;  // whose first packet tells of it
    bool follows_packet = false;       // and does not precede it
    // In the lane's cycles, the end of the packet before it and the start of the one after it, if those bound it.
    std::optional<std::uint64_t> since_cycles, until_cycles;

    explicit operator bool() const { return discarded_events != 0 || lost_packets != 0 || is_damage; }
};

// A packet's count takes in all that was discarded up to its end. Some tracers keep a full packet open while they
// discard, and others count on between packets.
bool discards_after_packets(const Schema& schema);

std::vector<Gap> find_gaps(const Lane& lane);

// Tells a consumer of events which gaps they have come past. It leaves out those outside the selected time and part.
class GapWatch {
public:
    GapWatch(const std::vector<Lane>& lanes, std::size_t stream_count, const Selection& selection);

    // All that is missing between this event and the one of its stream that was shown before, added up.
    Gap before(const EventView& event) {
        Stream& stream = streams_[event.stream_index()];
        if (stream.ahead.empty() || stream.packet_serial == event.state().packet->serial) [[likely]]
            return {};
        return pass(stream, &event);
    }
    // The same after the last event that was shown.
    Gap at_end(std::size_t stream_index) { return pass(streams_[stream_index], nullptr); }

private:
    struct Stream {
        std::uint64_t packet_serial = 0;
        std::vector<Gap> ahead;  // the next is the last
    };

    static Gap pass(Stream& stream, const EventView* event);

    std::vector<Stream> streams_;
};

}  // namespace weft::reader
