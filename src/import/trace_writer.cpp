#include "import/trace_writer.hpp"

#include <fmt/core.h>

#include <utility>

#include "output/ctf/recipe.hpp"
#include "schema/packet_classes.hpp"
#include "schema/printer.hpp"
#include "schema/uuid.hpp"
#include "support/time_text.hpp"

namespace weft::import {
namespace {

using output::ctf::put_number;

constexpr std::size_t packet_bytes = 64 << 10;

}  // namespace

StreamWriter::StreamWriter(Output& output, const Uuid& uuid, std::uint32_t cpu, std::optional<std::int32_t> rank)
    : output_{output},
      file_{[&output, name = fmt::format("stream-{:010}", cpu)](std::string_view bytes) { output.append(name, bytes); },
            {.trace = uuid, .id = cpu, .has_time = true, .counts_discards_from_zero = true},
            packet_bytes} {
    std::string context;
    put_number(context, cpu, sizeof cpu);
    if (rank) put_number(context, static_cast<std::uint32_t>(*rank), sizeof *rank);
    file_.set_context(context);
}

void StreamWriter::record(std::uint16_t class_id, std::uint64_t time, std::string_view payload) {
    std::string& packet = file_.packet_for(time);
    put_number(packet, class_id, sizeof class_id);
    put_number(packet, file_.cycles(), sizeof time);
    packet += payload;
    ++output_.totals().events;
}

void StreamWriter::discard(std::uint64_t events) {
    file_.discard(events);
    output_.totals().discarded += events;
}

void StreamWriter::finish() {
    if (std::exchange(is_finished_, true)) return;
    file_.finish();
    if (file_.has_packets()) ++output_.totals().streams;
}

TraceWriter::TraceWriter(Output& output) : output_{output}, uuid_{random_uuid()} { output.start_trace(); }

StreamWriter& TraceWriter::stream(std::uint32_t cpu, std::optional<std::int32_t> rank) {
    has_ranks_ = rank.has_value();
    return streams_.try_emplace(cpu, output_, uuid_, cpu, rank).first->second;
}

void TraceWriter::finish(std::uint64_t clock_hz, std::vector<EnvironmentEntry> environment,
                         std::vector<EventClass> events, std::optional<std::uint64_t> start_unix_ns) {
    for (auto& [cpu, stream] : streams_) stream.finish();
    Schema schema{.uuid = uuid_, .environment = std::move(environment), .packet_header = core_packet_header()};
    ClockClass& clock = schema.clocks.emplace_back(ClockClass{.id = "monotonic", .frequency_hz = clock_hz});
    if (start_unix_ns) {
        clock.origin_is_unix_epoch = true;
        clock.offset_seconds = static_cast<std::int64_t>(*start_unix_ns / ns_per_second);
        clock.offset_cycles =
            static_cast<std::uint64_t>(Int128{*start_unix_ns} % ns_per_second * clock_hz / ns_per_second);
    }
    FieldClass context = core_packet_context();
    if (has_ranks_) context.members.push_back({"rank", number_class(FieldKind::signed_integer, 32)});
    schema.streams.push_back({.clock = 0,
                              .packet_context = std::move(context),
                              .event_header = core_event_header(),
                              .events = std::move(events)});
    output_.append("metadata", tsdl_printer.schema(schema));
}

}  // namespace weft::import
