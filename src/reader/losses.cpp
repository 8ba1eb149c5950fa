#include "reader/losses.hpp"

#include <fmt/core.h>

#include "reader/time_text.hpp"

namespace weft::reader {
namespace {

// How far a counter has moved, or none if it has more likely gone back than wrapped.
std::optional<std::uint64_t> progress(std::optional<std::uint64_t> before, std::optional<std::uint64_t> after,
                                      unsigned bits) {
    if (!before || !after) return std::nullopt;
    const std::uint64_t step = (*after - *before) & low_bits(bits);
    return *after >= *before || step <= low_bits(bits) / 2 ? std::optional{step} : std::nullopt;
}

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
        std::string message = cause == Cause::lost_packets ? fmt::format("the stream lacks {} packet", count)
                                                           : fmt::format("the tracer discarded {} event", count);
        if (count > 1) message += 's';
        if (places > 1) message += fmt::format(" in {} places, first", places);
        const std::optional<std::uint64_t> time = first->first.start_time;
        message += time ? fmt::format(" near {} s", format_seconds(lane.timeline.ns(*time))) : " here";
        problems.add(Severity::warning, cause, first->file->path, first->first.offset_bytes, std::move(message));
    }
};

}  // namespace

void account(const Lane& lane, StreamInfo& stream, ProblemLog& problems) {
    Loss events, packets;
    const PacketRun* previous = nullptr;
    for (const PacketRun& run : lane.runs) {
        stream.packets += run.packets;
        stream.bytes += run.end_bytes - run.first.offset_bytes;
        const Stamp& stamp = run.first;
        // A damaged packet's counters may be part of the damage, which has been reported.
        const auto is_believed = [](const PacketRun* other) {
            return other != nullptr && other->condition != PacketRun::Condition::damaged;
        };
        // A snapshot's first count includes what was dropped before the snapshot.
        if (is_believed(&run) && previous == nullptr && stamp.sequence_number.value_or(0) == 0)
            events.add(stamp.discarded_events.value_or(0), run);
        if (is_believed(&run) && is_believed(previous)) {
            const Stamp& before = previous->last;
            events.add(progress(before.discarded_events, stamp.discarded_events, stamp.discarded_bits).value_or(0),
                       run);
            const std::uint64_t step =
                progress(before.sequence_number, stamp.sequence_number, stamp.sequence_bits).value_or(0);
            packets.add(std::max<std::uint64_t>(step, 1) - 1, run);
        }
        previous = &run;
    }
    stream.discarded_events += events.count;
    stream.lost_packets += packets.count;
    events.report(Cause::discarded_events, lane, problems);
    packets.report(Cause::lost_packets, lane, problems);
}

}  // namespace weft::reader
