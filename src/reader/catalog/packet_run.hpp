// The index of a stream file, and what its packets' contexts say about their order.
#pragma once

#include <optional>

#include "reader/catalog/packet_head.hpp"

namespace weft::reader {

// A packet's place in its stream. What the packet does not say is absent, and compares below every value.
struct Stamp {
    std::uint64_t offset_bytes = 0;
    std::optional<std::uint64_t> start_time, end_time, sequence_number, discarded_events;
    std::uint8_t sequence_bits = 0, discarded_bits = 0;
    std::uint8_t flags = 0;
};

Stamp stamp_of(const PacketHead& head, std::uint64_t offset_bytes);

inline bool is_next_number(const Stamp& before, const Stamp& after) {
    return before.sequence_number && after.sequence_number &&
           ((*before.sequence_number + 1) & low_bits(after.sequence_bits)) == *after.sequence_number;
}

// By either of the two, since the other may be absent, constant or damaged.
inline bool is_newer(const Stamp& a, const Stamp& b) {
    return a.start_time > b.start_time || a.sequence_number > b.sequence_number;
}

// Packets of one stream that follow each other in a file, in order, with nothing lost between them. A healthy file is
// one run, so the index grows with a trace's anomalies and not with its size.
struct PacketRun {
    // All but the first are single packets, whose content ends at `content_bits` whatever their heads say.
    enum class Condition : std::uint8_t {
        regular,
        unsized,   // it has no length, or lacks only padding
        unclosed,  // its content size was never written, so blank bytes or old events may follow its own
        damaged,   // and reported, so that an event which this cuts short needs no message
    };

    const File* file = nullptr;
    const StreamPlan* stream = nullptr;
    std::optional<std::uint64_t> stream_id;
    Stamp first, last;
    std::uint64_t end_bytes = 0;
    std::uint64_t packets = 1;
    std::uint64_t stride_bytes = 0;  // the size of every packet but the last; 0 if they differ
    bool is_ordinary = false;        // each packet has events, a size of its own, and a head of the usual size
    Condition condition = Condition::regular;
    std::uint64_t content_bits = 0;
    std::uint64_t events_end_bits = endless_bits;  // where only zeros follow, if the content's end is a guess

    bool is_regular() const { return condition == Condition::regular; }
    std::uint64_t last_packet_bytes() const { return end_bytes - last.offset_bytes; }
    // The nearest start of a packet that is known without reading.
    std::uint64_t packet_not_after(std::uint64_t offset) const {
        return stride_bytes == 0 ? first.offset_bytes : offset - (offset - first.offset_bytes) % stride_bytes;
    }
};

// The regular run of one packet.
PacketRun run_of(const File& file, const PacketHead& head, std::uint64_t offset_bytes, std::uint64_t end_bytes);

}  // namespace weft::reader
