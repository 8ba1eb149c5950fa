// The memory of the packet that a stream is recording into. Async-signal-safe, and runs under Uninterrupted. A result
// of type int is 0 or an errno value.
#pragma once

#include "writer/streams/destination.hpp"
#include "writer/streams/spool.hpp"
#include "writer/streams/window.hpp"

namespace weft::writer {

// Either a mapping of the stream's file, or a slot of the spool from which the file is written.
class OpenPacket {
public:
    OpenPacket(const Destination& destination, Spool& spool) noexcept : destination_{destination}, spool_{spool} {}

    // Whether this packet is buffered or, if none is open, the next one will be.
    bool is_buffered() const noexcept;

    // Moves on to the packet at `place`, whose head the file has, though with the size of fewer pages if it is yet to
    // be widened. The packet before must be finished. It stays open if this fails.
    int open(const File& file, std::uint64_t file_number, Place place) noexcept;

    // Null if none is open.
    weft_packet* packet() const noexcept { return packet_; }

    // These do nothing for a mapped packet, which the file always has whole. The cursor may be in use during the first
    // two. After finish(), the file says that nothing of the packet is missing, until resume().
    int flush() noexcept;
    int finish() noexcept;
    void resume() noexcept;

    // The packet must be finished.
    void close() noexcept;

    // In the child of a fork(), which has none of its parent's mappings.
    static void forget_mappings() noexcept;

private:
    int map(const File& file, Place place) noexcept;
    int buffer(const File& file, std::uint64_t file_number, Place place) noexcept;

    const Destination& destination_;
    Spool& spool_;
    weft_packet* packet_ = nullptr;
    std::uint64_t file_number_ = 0, offset_ = 0;
    Window window_;
    spool::Slot* slot_ = nullptr;
};

}  // namespace weft::writer
