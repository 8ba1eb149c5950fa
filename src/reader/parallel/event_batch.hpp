// A stretch of the merged events, copied so that one thread can work on it while another goes on with the merge.
#pragma once

#include <weft/reader.hpp>

#include <memory>
#include <span>
#include <vector>

namespace weft::reader {

class EventBatch {
public:
    using Packet = std::shared_ptr<const detail::PacketState>;
    // By stream, the serial and the copy of its latest packet. Batches that share it must be done with in their order.
    using Packets = std::vector<std::pair<std::uint64_t, Packet>>;

    EventBatch();

    // Replaces the events by the reader's next ones. Returns false once the reader has no more after those.
    bool fill(Reader& reader, Packets& latest);
    // Valid until the next fill().
    std::span<const EventView> events() const { return {events_.data(), count_}; }

private:
    std::vector<EventView> events_;
    std::size_t count_ = 0;
    std::vector<std::uint64_t> room_, extra_room_;  // the second is for a last event that the first cannot hold
    std::vector<Packet> replaced_;
};

}  // namespace weft::reader
