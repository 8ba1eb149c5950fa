// One stream of a copy or an import: gathers events into packets, and appends those to its file.
#pragma once

#include <weft/schema.hpp>

#include <functional>
#include <optional>
#include <string>

namespace weft::output::ctf {

// Packets have the layout of weft_packet, in this machine's byte order. Times never go back: one that is earlier than
// the last counts as that.
class StreamFile {
public:
    using Append = std::function<void(std::string_view bytes)>;

    struct Identity {
        Uuid trace;
        std::uint64_t class_id = 0, id = 0;
        bool has_time = false;
        std::size_t header_count_bytes = 0;
        // Babeltrace 2 ignores the discarded events of a stream's first packet. With this, an empty one goes first.
        bool counts_discards_from_zero = false;
    };

    StreamFile(Append append, const Identity& identity, std::size_t packet_bytes)
        : append_(std::move(append)), identity_(identity), packet_bytes_(packet_bytes) {}

    const Identity& identity() const { return identity_; }
    // Of the last event or the end of the last packet; 0 at first.
    std::uint64_t cycles() const { return cycles_; }
    bool has_packets() const { return has_packets_; }

    // For the events from now on: the packet header's counts, then the members that follow the context's bookkeeping.
    void set_context(const std::string& bytes);
    // The next packet begins at this time, unless its first event is earlier. Otherwise it begins with that event.
    void begin_next_packet_at(std::uint64_t cycles) { next_begin_cycles_ = cycles; }
    // The open packet, to which the caller appends an event with this time.
    std::string& packet_for(std::uint64_t cycles);
    // Makes no packet if none is open, since Trace Compass stops at an empty one.
    void end_packet(std::uint64_t cycles = 0);

    // The open packet tells of these, or else the next.
    void discard(std::uint64_t events);
    // Leaves a gap in the packets' numbers, but not before the first: that would make the stream a snapshot's.
    void skip_packets(std::uint64_t packets);
    // Says, as a flight recorder does, that earlier events are gone. Due before the first event.
    void skip_first_packet() {
        sequence_number_ = 1;
        is_in_late_start_ = true;
    }
    // As in weft_packet. The open packet gets them, or else the next.
    void add_flags(std::uint8_t flags) { flags_ |= flags; }

    // Ends the last packet at this time. That is an empty one if no other is left to tell of discarded events.
    void finish(std::uint64_t cycles = 0);

private:
    void open_packet(std::uint64_t begin_cycles);
    void write_packet(std::size_t bytes, std::uint64_t end_cycles, std::uint64_t discarded_events);

    Append append_;
    Identity identity_;
    std::size_t packet_bytes_;
    std::string packet_, context_;
    std::string unwritten_;       // packets that are too small to open the file for each
    std::size_t head_bytes_ = 0;  // of the open packet
    std::optional<std::uint64_t> next_begin_cycles_;
    std::uint64_t begin_cycles_ = 0, cycles_ = 0, sequence_number_ = 0, discarded_events_ = 0, told_discards_ = 0;
    std::uint8_t flags_ = 0;
    bool has_packets_ = false;
    // Readers ignore the count of discarded events in a first packet that is not number 0, so that gets only one event.
    bool is_in_late_start_ = false;
};

}  // namespace weft::output::ctf
