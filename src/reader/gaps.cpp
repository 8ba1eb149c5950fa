#include "reader/gaps.hpp"

#include <algorithm>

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

bool has_reached(const EventView& event, const PacketRun& run) {
    if (event.file() == run.file->relative) return event.offset_bytes() >= run.first.offset_bytes;
    return run.first.start_time && *run.first.start_time <= event.cycles();
}

}  // namespace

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
        if (gap) gaps.push_back(gap);
        previous = &run;
    }
    return gaps;
}

GapWatch::GapWatch(const std::vector<Lane>& lanes, std::size_t stream_count, std::optional<Int128> begin_ns,
                   std::optional<Int128> end_ns)
    : streams_(stream_count) {
    for (const Lane& lane : lanes) {
        for (const Gap& gap : find_gaps(lane)) {
            const Stamp& stamp = gap.after->first;
            if (begin_ns && stamp.end_time && lane.timeline.ns(*stamp.end_time) < *begin_ns) continue;
            if (end_ns && stamp.start_time && lane.timeline.ns(*stamp.start_time) > *end_ns) continue;
            streams_[lane.stream_index].ahead.push_back(gap);
        }
    }
    for (Stream& stream : streams_) std::ranges::reverse(stream.ahead);
}

Gap GapWatch::pass(Stream& stream, const EventView* event) {
    if (event != nullptr) stream.packet_serial = event->state().packet->serial;
    Gap sum;
    for (; !stream.ahead.empty(); stream.ahead.pop_back()) {
        const Gap& gap = stream.ahead.back();
        if (event != nullptr && !has_reached(*event, *gap.after)) break;
        sum = {sum.discarded_events + gap.discarded_events, sum.lost_packets + gap.lost_packets,
               sum.is_damage || gap.is_damage, gap.lane, gap.after};
    }
    return sum;
}

}  // namespace weft::reader
