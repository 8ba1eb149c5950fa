// One stream of a copy: gathers events into packets, and appends each to its file.
#pragma once

#include <weft/schema.hpp>

#include <optional>
#include <string>

#include "output/files/folder.hpp"

namespace weft::output::ctf {

class StreamFile {
public:
    struct Identity {
        Uuid trace;
        std::uint64_t class_id = 0, id = 0;
        bool has_time = false;
        std::size_t header_count_bytes = 0;
        bool discards_after_packets = false;  // as readers take it of this trace
    };

    StreamFile(Folder& folder, std::string name, const Identity& identity, std::size_t packet_bytes)
        : folder_(&folder), name_(std::move(name)), identity_(identity), packet_bytes_(packet_bytes) {}

    const std::string& name() const { return name_; }
    const Identity& identity() const { return identity_; }
    // Of the last event; 0 before the first.
    std::uint64_t cycles() const { return cycles_; }

    // For the events from now on: the packet header's counts, then the members that follow the context's bookkeeping.
    void set_context(const std::string& bytes);
    // These were lost between the last event and the next, which has this time.
    void add_losses(std::uint64_t events, std::uint64_t packets, std::uint64_t next_cycles);
    // The open packet, to which the caller appends an event. Time must not go back.
    std::string& packet_for(std::uint64_t cycles);
    // Says, as a flight recorder does, that earlier events are gone. Due before the first event.
    void skip_first_packet() {
        sequence_number_ = 1;
        is_in_late_start_ = true;
    }
    // As in weft_packet. The open packet gets them, or else the next.
    void add_flags(std::uint8_t flags) { flags_ |= flags; }
    // These were lost after the last event. Trace Compass ignores an empty last packet, so the open one tells of them.
    void finish(std::uint64_t discarded_events);

private:
    void close_packet();

    Folder* folder_;
    std::string name_;
    Identity identity_;
    std::size_t packet_bytes_;
    std::string packet_, context_;
    std::uint64_t begin_cycles_ = 0, cycles_ = 0, sequence_number_ = 0, discarded_events_ = 0;
    std::uint8_t flags_ = 0;
    // Readers ignore the count of discarded events in a first packet that is not number 0, so that gets only one event.
    bool is_in_late_start_ = false;
};

}  // namespace weft::output::ctf
