#include "reader/catalog/gaps.hpp"

#include <algorithm>
#include <utility>

#include "reader/select/parts.hpp"
#include "schema/query.hpp"

namespace weft::reader {
namespace {

// How far a counter has moved, or 0 if it has more likely gone back than wrapped.
std::uint64_t progress(std::optional<std::uint64_t> before, std::optional<std::uint64_t> after, unsigned bits) {
    if (!before || !after) return 0;
    const std::uint64_t step = (*after - *before) & low_bits(bits);
    return *after >= *before || step <= low_bits(bits) / 2 ? step : 0;
}

// A damaged packet's counters may be part of the damage.
bool is_believed(const PacketRun& run) { return run.condition != PacketRun::Condition::damaged; }

bool has_passed(const EventView& event, const Gap& gap) {
    const Stamp& stamp = gap.after->first;
    const std::uint64_t packet_offset = event.state().packet->offset_bytes;
    if (event.file() == gap.after->file->relative)
        return gap.follows_packet ? packet_offset > stamp.offset_bytes : packet_offset >= stamp.offset_bytes;
    return stamp.start_time && *stamp.start_time <= event.cycles();
}

}  // namespace

// An import of RTEMS records passes for LTTng's, for Trace Compass's sake.
bool discards_after_packets(const Schema& schema) {
    const std::string_view tracer = tracer_name(schema);
    const auto* system = find_environment<std::string>(schema, "sysname");
    return (tracer.starts_with("lttng") || tracer == "weft") && (system == nullptr || *system != "RTEMS");
}

std::vector<Gap> find_gaps(const Lane& lane) {
    std::vector<Gap> gaps;
    const PacketRun* previous = nullptr;
    for (const PacketRun& run : lane.runs) {
        Gap gap{.is_damage = previous != nullptr && !is_believed(*previous), .lane = &lane, .after = &run};
        const Stamp& stamp = run.first;
        // A snapshot's first count includes what was dropped before the snapshot.
        if (is_believed(run) && previous == nullptr && stamp.sequence_number.value_or(0) == 0)
            gap.discarded_events = stamp.discarded_events.value_or(0);
        if (is_believed(run) && previous != nullptr && is_believed(*previous)) {
            const Stamp& before = previous->last;
            gap.discarded_events = progress(before.discarded_events, stamp.discarded_events, stamp.discarded_bits);
            const std::uint64_t step = progress(before.sequence_number, stamp.sequence_number, stamp.sequence_bits);
            gap.lost_packets = std::max<std::uint64_t>(step, 1) - 1;
        }
        // A damaged packet's end time may be part of the damage.
        if (previous != nullptr)
            gap.since_cycles =
                previous->last.end_time && !gap.is_damage ? previous->last.end_time : previous->last.start_time;
        gap.until_cycles = stamp.start_time;
        if (gap) gaps.push_back(gap);
        previous = &run;
    }
    return gaps;
}

GapWatch::GapWatch(const std::vector<Lane>& lanes, std::size_t stream_count, const Selection& selection)
    : streams_(stream_count) {
    const std::optional<Int128> begin_ns = selection.begin_ns, end_ns = selection.end_ns;
    for (const auto& [lane, share] : shares_of(selection.part, chosen_lanes(lanes, selection))) {
        std::vector<Gap>& ahead = streams_[lane->stream_index].ahead;
        const PacketRun* run = lane->runs.data();
        std::uint64_t position = 0;  // of that run in the lane
        for (Gap gap : find_gaps(*lane)) {
            for (; run != gap.after; ++run) position += run->end_bytes - run->first.offset_bytes;
            const Stamp& stamp = run->first;
            if (position < share.begin || position >= share.end) continue;
            if (begin_ns && stamp.end_time && lane->timeline.ns(*stamp.end_time) < *begin_ns) continue;
            if (end_ns && stamp.start_time && lane->timeline.ns(*stamp.start_time) > *end_ns) continue;
            const std::uint64_t later =
                discards_after_packets(lane->trace->schema()) ? std::exchange(gap.discarded_events, 0) : 0;
            if (gap) ahead.push_back(gap);
            if (later != 0)
                ahead.push_back({.discarded_events = later, .lane = lane, .after = run, .follows_packet = true});
        }
    }
    for (Stream& stream : streams_) std::ranges::reverse(stream.ahead);
}

Gap GapWatch::pass(Stream& stream, const EventView* event) {
    if (event != nullptr) stream.packet_serial = event->state().packet->serial;
    Gap sum;
    for (; !stream.ahead.empty(); stream.ahead.pop_back()) {
        const Gap& gap = stream.ahead.back();
        if (event != nullptr && !has_passed(*event, gap)) break;
        sum = {sum.discarded_events + gap.discarded_events,
               sum.lost_packets + gap.lost_packets,
               sum.is_damage || gap.is_damage,
               gap.lane,
               gap.after,
               gap.follows_packet,
               sum ? sum.since_cycles : gap.since_cycles,
               gap.until_cycles};
    }
    return sum;
}

}  // namespace weft::reader
