// Writes a trace of one stream class, with a stream for each CPU, in the layout that every reader takes.
#pragma once

#include <weft/core.h>
#include <weft/schema.hpp>

#include <map>
#include <string_view>
#include <vector>

#include "import/input.hpp"
#include "import/output.hpp"

namespace weft::import {

class StreamWriter {
public:
    StreamWriter(Output& output, const Uuid& uuid, std::uint32_t cpu);

    // An event that is earlier than the one before it takes that one's time.
    void record(std::uint16_t class_id, std::uint64_t time, std::string_view payload);

    // Readers put these between the end of the last packet and that of the open or next one.
    void discard(std::uint64_t events);

    // Does nothing if no event came since the last call, since Trace Compass stops at an empty packet.
    void end_packet(std::uint64_t time = 0);

    // Leaves a gap in the packets' numbers.
    void lose_packets(std::uint64_t packets);

    void finish();

private:
    void open_packet(std::size_t payload_bytes);
    void write_packet();
    void flush();

    Output& output_;
    std::string file_;
    Uuid uuid_;
    std::uint32_t cpu_;
    std::vector<std::uint64_t> memory_;  // of the open packet
    std::string unwritten_;              // packets, since firmware's are too small to open the file for each
    weft_cursor cursor_{};
    std::uint64_t sequence_number_ = 0, told_discards_ = 0;
};

class TraceWriter {
public:
    explicit TraceWriter(Output& output);

    // Valid as long as this object.
    StreamWriter& stream(std::uint32_t cpu);

    // The clock counts from the target's start.
    void finish(std::uint64_t clock_hz, std::vector<EnvironmentEntry> environment, std::vector<EventClass> events);

private:
    Output& output_;
    Uuid uuid_{};
    std::map<std::uint32_t, StreamWriter> streams_;
};

}  // namespace weft::import
