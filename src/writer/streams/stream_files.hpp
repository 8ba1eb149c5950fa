// The files of one stream, which are whole packets at every instant. All of this is async-signal-safe, and runs under
// Uninterrupted. A result of type int is 0 or an errno value.
#pragma once

#include <weft/core.h>

#include <optional>

#include "writer/streams/open_packet.hpp"

namespace weft::writer {

// Packets double from one page up to this. Larger ones would save few system calls, and stall longer at their start.
inline constexpr std::size_t max_packet_bytes = 512 << 10;

// Who writes a stream. Without an id it takes a free one, and without a CPU it shows its id there.
struct StreamOwner {
    std::optional<std::uint64_t> id;
    std::optional<std::uint32_t> cpu_id;
    std::int32_t pid = 0;
    std::int32_t rank = 0;
    std::uint8_t flags = 0;   // of its packets
    bool is_lasting = false;  // it keeps its first events, even in a flight recorder
};

class StreamFiles {
public:
    // Results of make_room(), beside those of the system.
    static constexpr int at_size_cap = -1;
    static constexpr int event_too_large = -2;

    StreamFiles(const Destination& destination, Spool& spool, const StreamOwner& owner, weft_cursor& cursor) noexcept
        : destination_{destination}, spool_{spool}, owner_{owner}, cursor_{cursor}, open_{destination, spool} {}

    // Creates the stream's file, unless that is done. EEXIST means that the id is taken.
    int claim() noexcept;

    // Moves the cursor to `time` and to a packet with room for `bytes` after an event's header. Only a blank stream can
    // go back in time.
    int make_room(std::uint64_t bytes, std::uint64_t time) noexcept;

    // See OpenPacket.
    int flush() noexcept { return open_.flush(); }
    int finish() noexcept { return open_.finish(); }

    // Lets go of the packet's memory, unless that would lose events. make_room() takes it up again. The cursor must be
    // idle.
    int detach() noexcept;

    // Whether the stream has neither written nor dropped an event.
    bool is_blank() const noexcept {
        return packet_count_ <= 1 && cursor_.used_bytes <= destination_.head_bytes && cursor_.events_discarded == 0;
    }

    std::uint32_t cpu_id() const noexcept {
        return owner_.cpu_id.value_or(static_cast<std::uint32_t>(owner_.id.value_or(0)));
    }

private:
    bool is_ring() const noexcept { return destination_.overwrites && !owner_.is_lasting; }
    File open_current() const noexcept;
    int start_next_file() noexcept;
    std::uint64_t max_file_bytes() const noexcept;

    int reattach() noexcept;
    int grow(std::uint64_t bytes) noexcept;
    int add_packet(std::uint64_t offset, std::uint64_t needed_bytes) noexcept;
    int append_pages(const File& file, std::uint64_t end) noexcept;
    int open_packet(const File& file, Place next) noexcept;
    PacketHead empty_page(std::uint64_t sequence_number) const noexcept;

    const Destination& destination_;
    const Spool& spool_;
    StreamOwner owner_;
    weft_cursor& cursor_;
    bool is_claimed_ = false;
    std::uint64_t file_number_ = 0;  // from 1 in a flight recorder; otherwise 0
    std::uint64_t packet_count_ = 0;
    Place packet_;     // the last one; empty if the current file has none
    OpenPacket open_;  // that packet, unless the cursor has none
    Window scratch_;   // for the pieces of a large write, which a signal handler's stack may have no room for
};

}  // namespace weft::writer
