// Walks the packet heads of a stream file, and finds the packets again after damage.
#pragma once

#include <weft/problem.hpp>

#include <optional>
#include <vector>

#include "reader/packet_head.hpp"
#include "reader/problem_log.hpp"

namespace weft::reader {

// What a packet's context says about its place in the stream.
struct Stamp {
    std::uint64_t offset_bytes = 0;
    std::optional<std::uint64_t> start_time, end_time, sequence_number, discarded_events;
    std::uint8_t sequence_bits = 0, discarded_bits = 0;
};

Stamp stamp_of(const PacketHead& head, std::uint64_t offset_bytes);
bool is_next_number(const Stamp& before, const Stamp& after);

// Packets of one stream that follow each other in a file, in order, with nothing lost between them. A healthy file is
// one run, so the index grows with a trace's anomalies and not with its size.
struct PacketRun {
    const File* file = nullptr;
    const StreamPlan* stream = nullptr;
    std::optional<std::uint64_t> stream_id;
    Stamp first, last;
    std::uint64_t end_bytes = 0;
    std::uint64_t packets = 1;

    // A packet whose head cannot be taken at its word is a run by itself, and this says where its content ends.
    std::optional<std::uint64_t> content_bits;
    bool is_damaged = false;   // and reported, so that an event which this cuts short needs no message
    bool is_unclosed = false;  // its content size was never written
    // Where only zeros follow, if they would otherwise be taken for events.
    std::optional<std::uint64_t> zeros_from_bits;
};

class Scanner {
public:
    Scanner(const TracePlan& trace, FilePool& pool);

    // Never throws on bad data or a failed read.
    std::vector<PacketRun> scan(const File& file, std::uint64_t first_packet, ProblemLog& problems);
    // Appends one run for each packet of `run`.
    void split(const PacketRun& run, std::vector<PacketRun>& packets);
    // Whether two single packets have the same content, byte for byte.
    bool same_content(const PacketRun& a, const PacketRun& b);

private:
    struct Packet {
        PacketHead head;
        std::uint64_t offset = 0, end = 0;
    };

    PacketHead head_at(std::uint64_t offset) { return heads_.read(head_window_, *file_, offset); }
    void report(Severity severity, Cause cause, std::uint64_t byte, std::string message, std::string hint = {});
    void walk(std::uint64_t at);
    bool is_usable(const PacketHead& head, std::uint64_t offset);
    std::optional<std::uint64_t> find_swallowed_packet(const Packet& packet, const std::optional<PacketHead>& next);
    std::uint64_t find_packet(std::uint64_t from, std::uint64_t before, const Stamp* newer_than = nullptr);
    std::uint64_t find_packet_by_stride(std::uint64_t after);
    std::uint64_t skip_damage(std::uint64_t offset, const PacketHead& head);
    void salvage(const Packet& packet);
    void accept(const Packet& packet);
    void check_head(const Packet& packet);
    PacketRun run_of(const Packet& packet) const;
    void append(PacketRun run);
    std::uint64_t trailing_fill_start(std::uint64_t from, std::uint64_t end, char fill);
    bool sizes_count_bytes(const Packet& packet, std::uint64_t next_offset) const;
    std::string hint_for_lengths(const Packet& packet) const;

    const TracePlan& trace_;
    HeadReader heads_;
    Window head_window_, search_window_, other_window_;
    std::string magic_bytes_;  // empty if packets cannot be searched for
    std::uint64_t magic_offset_ = 0;

    // Of the file being scanned.
    const File* file_ = nullptr;
    ProblemLog* problems_ = nullptr;
    std::vector<PacketRun> runs_;
};

}  // namespace weft::reader
