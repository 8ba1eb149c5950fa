#include "reader/catalog/losses.hpp"

#include <fmt/core.h>
#include <weft/core.h>

#include "reader/catalog/gaps.hpp"
#include "support/count_text.hpp"
#include "support/time_text.hpp"

namespace weft::reader {
namespace {

struct Loss {
    std::uint64_t count = 0, places = 0;
    const PacketRun* first = nullptr;  // the first packet after a loss

    void add(std::uint64_t lost, const PacketRun& run) {
        if (lost == 0) return;
        count += lost;
        ++places;
        if (first == nullptr) first = &run;
    }

    void report(Cause cause, const Lane& lane, ProblemLog& problems) const {
        if (count == 0) return;
        std::string message = cause == Cause::lost_packets ? "the stream lacks " + count_of(count, "packet")
                                                           : "the tracer discarded " + count_of(count, "event");
        if (places > 1) message += fmt::format(" in {} places, first", grouped(places));
        const std::optional<std::uint64_t> time = first->first.start_time;
        message += time ? fmt::format(" near {} s", format_seconds(lane.timeline.ns(*time))) : " here";
        problems.add(Severity::warning, cause, first->file->path, first->first.offset_bytes, std::move(message));
    }
};

}  // namespace

void account(const Lane& lane, StreamInfo& stream, ProblemLog& problems) {
    Loss events, packets;
    for (const PacketRun& run : lane.runs) {
        stream.packets += run.packets;
        stream.bytes += run.end_bytes - run.first.offset_bytes;
    }
    for (const Gap& gap : find_gaps(lane)) {
        events.add(gap.discarded_events, *gap.after);
        packets.add(gap.lost_packets, *gap.after);
    }
    stream.discarded_events += events.count;
    stream.lost_packets += packets.count;
    events.report(Cause::discarded_events, lane, problems);
    packets.report(Cause::lost_packets, lane, problems);
    if (!may_lack_end(lane)) return;
    const PacketRun& last = lane.runs.back();
    problems.add(
        Severity::warning, Cause::missing_end, last.file->path, last.last.offset_bytes,
        fmt::format("the stream's end may be missing, after {} s: its writer still runs, or was killed with its keeper",
                    format_seconds(end_ns(lane))),
        "reading the trace on the writer's host, as its user, saves what is left there");
}

bool may_lack_end(const Lane& lane) { return (lane.runs.back().last.flags & WEFT_PACKET_UNFINISHED) != 0; }

bool lacks_start(const Lane& lane) { return lane.runs.front().first.sequence_number.value_or(0) != 0; }

bool starts_run(const Lane& lane) { return (lane.runs.front().first.flags & WEFT_PACKET_STARTS_RUN) != 0; }

Int128 end_ns(const Lane& lane) { return lane.timeline.ns(lane.runs.back().last.end_time.value_or(0)); }

}  // namespace weft::reader
