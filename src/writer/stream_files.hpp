// The files of one stream, which are whole packets at every instant. All of this is async-signal-safe, and runs under
// Uninterrupted. A result of type int is 0 or an errno value.
#pragma once

#include <weft/core.h>
#include <weft/schema.hpp>

#include <array>
#include <optional>
#include <string>

#include "writer/classes.hpp"
#include "system/posix.hpp"
#include "writer/window.hpp"

namespace weft::writer {

// A write that a signal cuts short ends on a multiple of this, so packets do too.
inline constexpr std::size_t page_bytes = 4096;

// What all streams of a trace have in common in one process.
struct Destination {
    std::string folder;
    std::string marker;  // see SharedFolder::marker()
    Uuid uuid{};
    std::size_t head_bytes = 0;
    std::array<char, page_bytes - fixed_head_bytes> rest_of_page{};  // the caller's packet context, then zeros
    bool is_buffered = false;
    bool leaves_spare_bytes = false;
    std::uint64_t max_stream_bytes = 0;  // 0 is no limit
    bool overwrites = false;
};

// On a copy-on-write file system, a store into a mapped page can need new space, and raises SIGBUS without it. So a
// mapped trace stops growing while this much is free, which must last for rewriting the open packets of all streams.
inline constexpr std::uint64_t spare_bytes = 1 << 30;

// Who writes a stream. Without an id it takes a free one, and without a CPU it shows its id there.
struct StreamOwner {
    std::optional<std::uint64_t> id;
    std::optional<std::uint32_t> cpu_id;
    std::int32_t pid = 0;
    std::int32_t rank = 0;
};

class StreamFiles {
public:
    // Results of make_room(), beside those of the system.
    static constexpr int at_size_cap = -1;
    static constexpr int event_too_large = -2;

    StreamFiles(const Destination& destination, const StreamOwner& owner, weft_cursor& cursor) noexcept
        : destination_{destination}, owner_{owner}, cursor_{cursor} {}

    // Creates the stream's file, unless that is done. EEXIST means that the id is taken.
    int claim() noexcept;

    // Moves the cursor to `time` and to a packet with room for `bytes` after an event's header. Only a blank stream can
    // go back in time.
    int make_room(std::uint64_t bytes, std::uint64_t time) noexcept;

    // Writes the events of a buffered packet that are not in the file yet. The cursor may be in use meanwhile.
    int flush() noexcept;

    // Lets go of the packet's memory, if that loses nothing. make_room() takes it up again. The cursor must be idle.
    void detach() noexcept;

    // Whether the stream has neither written nor dropped an event.
    bool is_blank() const noexcept {
        return packet_count_ <= 1 && cursor_.used_bytes <= destination_.head_bytes && cursor_.events_discarded == 0;
    }

    std::uint32_t cpu_id() const noexcept {
        return owner_.cpu_id.value_or(static_cast<std::uint32_t>(owner_.id.value_or(0)));
    }

private:
    File open_folder() const noexcept;
    File open_current() const noexcept;
    int start_next_file() noexcept;
    std::uint64_t max_file_bytes() const noexcept;

    int reattach() noexcept;
    int grow(std::uint64_t bytes) noexcept;
    int append_pages(const File& file, std::uint64_t end) noexcept;
    int open_packet(const File& file, Place next) noexcept;
    PacketHead empty_page(std::uint64_t sequence_number) const noexcept;

    Window map(const File& file, Place packet) const noexcept;

    const Destination& destination_;
    StreamOwner owner_;
    weft_cursor& cursor_;
    bool is_claimed_ = false;
    std::uint64_t file_number_ = 0;  // from 1 in a flight recorder; otherwise 0
    std::uint64_t packet_count_ = 0;
    Window window_;          // covers the last packet, unless the cursor has none
    Window scratch_;         // for the pieces of a write, which a signal handler's stack may have no room for
    Place packet_;           // the last one; empty if the current file has none
    weft_packet flushed_{};  // the head of a buffered packet, as the file has it
};

}  // namespace weft::writer
