#include "import/trace_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "schema/packet_classes.hpp"
#include "schema/printer.hpp"
#include "schema/uuid.hpp"

namespace weft::import {
namespace {

constexpr std::size_t trace_head_bytes = sizeof(weft_packet) + sizeof(std::uint32_t);  // with cpu_id
constexpr std::size_t usual_packet_bytes = 64 << 10;

}  // namespace

StreamWriter::StreamWriter(Output& output, const Uuid& uuid, std::uint32_t cpu)
    : output_{output}, file_{fmt::format("stream-{:010}", cpu)}, uuid_{uuid}, cpu_{cpu} {}

void StreamWriter::record(std::uint16_t class_id, std::uint64_t time, std::string_view payload) {
    time = std::max(time, cursor_.time);
    if (!weft_cursor_fits(&cursor_, payload.size())) {
        end_packet();
        cursor_.time = time;
        open_packet(payload.size());
    }
    weft_cursor_commit(&cursor_, weft_put(weft_cursor_begin(&cursor_, class_id, time), payload.data(), payload.size()));
    ++output_.totals().events;
}

void StreamWriter::discard(std::uint64_t events) {
    cursor_.events_discarded += events;
    output_.totals().discarded += events;
}

void StreamWriter::end_packet(std::uint64_t time) {
    cursor_.time = std::max(time, cursor_.time);
    if (cursor_.packet != nullptr) write_packet();
}

void StreamWriter::lose_packets(std::uint64_t packets) {
    end_packet();
    if (sequence_number_ != 0) sequence_number_ += packets;
}

void StreamWriter::finish() {
    if (cursor_.packet == nullptr && cursor_.events_discarded != told_discards_) open_packet(0);
    end_packet();
    flush();
}

void StreamWriter::open_packet(std::size_t payload_bytes) {
    const std::size_t bytes = std::max(usual_packet_bytes, trace_head_bytes + WEFT_EVENT_HEADER_BYTES + payload_bytes);
    memory_.resize(bytes / sizeof(std::uint64_t) + 1);
    auto* packet = reinterpret_cast<weft_packet*>(memory_.data());
    weft_packet_init(packet, &cursor_, uuid_.data(), cpu_, 0, trace_head_bytes, bytes);
    std::memcpy(packet + 1, &cpu_, sizeof cpu_);
    weft_cursor_attach(&cursor_, packet);
}

void StreamWriter::write_packet() {
    weft_packet& packet = *cursor_.packet;
    const auto write = [&](std::size_t bytes, std::uint64_t time_end, std::uint64_t discarded) {
        packet.time_end = time_end;
        packet.content_bits = packet.total_bits = bytes * 8;
        packet.sequence_number = sequence_number_++;
        packet.events_discarded = told_discards_ = discarded;
        unwritten_.append(reinterpret_cast<const char*>(&packet), bytes);
    };
    if (sequence_number_ == 0) ++output_.totals().streams;
    // Babeltrace 2 ignores the count of a stream's first packet.
    if (sequence_number_ == 0 && cursor_.events_discarded != 0) write(trace_head_bytes, packet.time_begin, 0);
    write(cursor_.used_bytes, cursor_.time, cursor_.events_discarded);
    cursor_.packet = nullptr;
    cursor_.capacity_bytes = 0;
    if (unwritten_.size() >= usual_packet_bytes / 2) flush();
}

void StreamWriter::flush() {
    if (!unwritten_.empty()) output_.append(file_, unwritten_);
    unwritten_.clear();
}

TraceWriter::TraceWriter(Output& output) : output_{output}, uuid_{random_uuid()} { output.start_trace(); }

StreamWriter& TraceWriter::stream(std::uint32_t cpu) {
    return streams_.try_emplace(cpu, output_, uuid_, cpu).first->second;
}

void TraceWriter::finish(std::uint64_t clock_hz, std::vector<EnvironmentEntry> environment,
                         std::vector<EventClass> events) {
    for (auto& [cpu, stream] : streams_) stream.finish();
    Schema schema{.uuid = uuid_, .environment = std::move(environment), .packet_header = core_packet_header()};
    schema.clocks.push_back({.id = "monotonic", .frequency_hz = clock_hz});
    schema.streams.push_back({.clock = 0,
                              .packet_context = core_packet_context(),
                              .event_header = core_event_header(),
                              .events = std::move(events)});
    output_.append("metadata", tsdl_printer.schema(schema));
}

}  // namespace weft::import
