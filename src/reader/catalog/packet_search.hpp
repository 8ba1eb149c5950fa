// Questions about the bytes of stream files. What the answers mean is for the scanner and the lanes to decide.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reader/catalog/packet_run.hpp"

namespace weft::reader {

class PacketSearch {
public:
    PacketSearch(const TracePlan& trace, FilePool& pool);

    const TracePlan& trace() const { return trace_; }
    bool has_magic() const { return !magic_bytes_.empty(); }

    // These throw std::system_error if the file cannot be read.
    // `usual_bytes` is the size of the file's other packets, or 0.
    PacketHead head_at(const File& file, std::uint64_t offset, std::uint64_t usual_bytes = 0);
    // The first packet that starts in [from, before), or else `before`. With `newer_than`, only a later packet that has
    // events counts.
    std::uint64_t find_packet(const File& file, std::uint64_t from, std::uint64_t before, std::uint64_t usual_bytes,
                              const Stamp* newer_than = nullptr);
    // Where the bytes before `end` start to be all `fill`; at least `from`.
    std::uint64_t trailing_fill_start(const File& file, std::uint64_t from, std::uint64_t end, char fill);

    // What the start of a file is known by, which only gets longer while the file grows.
    std::string opening(const File& file);

    // Appends one run for each packet of `run`, or else the run as it is.
    void split(const PacketRun& run, std::vector<PacketRun>& packets);
    // Returns whichever of two single packets holds all events of the other, byte for byte. Null if neither does.
    const PacketRun* fuller_copy(const PacketRun& a, const PacketRun& b);

private:
    std::uint64_t next_magic(const File& file, std::uint64_t from, std::uint64_t before);
    bool starts_chain(const File& file, std::uint64_t offset, const PacketHead& head, std::uint64_t usual_bytes);

    const TracePlan& trace_;
    HeadReader heads_;
    Window head_window_, window_, other_window_;
    std::string magic_bytes_;
    std::uint64_t magic_offset_ = 0;
};

}  // namespace weft::reader
