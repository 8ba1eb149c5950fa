// Writes a trace of one stream class, with a stream for each CPU or thread, in the layout that every reader takes.
#pragma once

#include <weft/schema.hpp>

#include <map>
#include <string_view>
#include <vector>

#include "import/input.hpp"
#include "import/output.hpp"
#include "output/ctf/stream_file.hpp"

namespace weft::import {

class StreamWriter {
public:
    StreamWriter(Output& output, const Uuid& uuid, std::uint32_t cpu, std::optional<std::int32_t> rank);

    // If an event is earlier than the previous event, it gets the previous event's time.
    void record(std::uint16_t class_id, std::uint64_t time, std::string_view payload);

    // Readers put these between the end of the last packet and that of the open or next one.
    void discard(std::uint64_t events);

    // As in StreamFile.
    void end_packet(std::uint64_t time = 0) { file_.end_packet(time); }
    void skip_packets(std::uint64_t packets) { file_.skip_packets(packets); }

    // It then holds no packet in memory. Further calls do nothing.
    void finish();

private:
    Output& output_;
    output::ctf::StreamFile file_;
    bool is_finished_ = false;
};

class TraceWriter {
public:
    explicit TraceWriter(Output& output);

    // Valid as long as this object. Either all streams have a rank or none has.
    StreamWriter& stream(std::uint32_t cpu, std::optional<std::int32_t> rank = std::nullopt);

    // The clock counts from the target's start, unless it is known when that was.
    void finish(std::uint64_t clock_hz, std::vector<EnvironmentEntry> environment, std::vector<EventClass> events,
                std::optional<std::uint64_t> start_unix_ns = std::nullopt);

private:
    Output& output_;
    Uuid uuid_{};
    bool has_ranks_ = false;
    std::map<std::uint32_t, StreamWriter> streams_;
};

}  // namespace weft::import
