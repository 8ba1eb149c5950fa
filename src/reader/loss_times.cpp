#include "reader/loss_times.hpp"

#include <algorithm>

#include "reader/catalog/gaps.hpp"
#include "reader/catalog/losses.hpp"
#include "reader/select/selector.hpp"

namespace weft::reader {
namespace {

Int128 time_or(const Lane& lane, std::optional<std::uint64_t> cycles, Int128 otherwise) {
    return cycles ? lane.timeline.ns(*cycles) : otherwise;
}

// From the last event of a run's first packet to the next event.
Range after_first_packet(Pass& pass, const Lane& lane, const PacketRun& run) {
    Range times{time_or(lane, run.first.start_time, all_time.low), all_time.high};
    if (!lane.is_seekable) return times;
    ProblemLog unheard;
    CursorContext context = pass.cursor_context(unheard);
    Cursor cursor{lane, context};
    cursor.start_at(&run - lane.runs.data(), run.first.offset_bytes);
    Tape tape(1);
    for (detail::EventState event; cursor.advance() != end_key;) {
        if (!cursor.load(tape, event)) continue;
        const bool is_within =
            event.packet->offset_bytes == run.first.offset_bytes && event.packet->file == run.file->relative;
        (is_within ? times.low : times.high) = lane.timeline.ns(event.cycles);
        if (!is_within) break;
    }
    return times;
}

void add_losses(Pass& pass, const Lane& lane, std::vector<Range>& losses) {
    if (lacks_start(lane))
        losses.push_back({all_time.low, time_or(lane, lane.runs.front().first.start_time, all_time.low)});
    if (may_lack_end(lane)) losses.push_back({end_ns(lane), all_time.high});
    for (const Gap& gap : find_gaps(lane)) {
        const PacketRun& run = *gap.after;
        const bool follows = gap.discarded_events != 0 && discards_after_packets(lane.trace->schema());
        if (follows) losses.push_back(after_first_packet(pass, lane, run));
        if (follows && gap.lost_packets == 0 && !gap.is_damage) continue;
        losses.push_back(
            {time_or(lane, gap.since_cycles, all_time.low), time_or(lane, gap.until_cycles, all_time.high)});
    }
}

}  // namespace

LossTimes::LossTimes(Pass& pass, bool is_needed) : by_origin_(pass.catalog().origins.all.size()) {
    const Catalog& catalog = pass.catalog();
    for (const Lane& lane : catalog.lanes) {
        if (is_needed && lane.stream->clock != nullptr)
            add_losses(pass, lane, by_origin_[catalog.origins.by_stream[lane.stream_index]]);
    }
    for (std::vector<Range>& losses : by_origin_) {
        std::ranges::sort(losses, {}, &Range::low);
        std::vector<Range> joined;
        for (const Range& loss : losses) {
            if (joined.empty() || loss.low > joined.back().high) joined.push_back({loss.low, loss.low});
            joined.back().high = std::max(joined.back().high, loss.high);
        }
        losses = std::move(joined);
    }
}

bool LossTimes::overlap(const std::vector<Range>& losses, Range times) {
    const auto next = std::ranges::partition_point(losses, [&](const Range& loss) { return loss.high <= times.low; });
    return next != losses.end() && next->low < times.high;
}

}  // namespace weft::reader
