#include "analysis/results/runs.hpp"

#include <fmt/core.h>
#include <weft/trace.h>

#include <algorithm>

#include "reader/catalog/losses.hpp"
#include "reader/pass.hpp"
#include "support/time_text.hpp"

namespace weft::analysis {
namespace {

using reader::Lane;

// The caller's clock may start anew in each run. But threads take their ids in the order in which they come.
bool has_come_before(const Lane& lane, const Lane& first_of_run) {
    const std::uint64_t id = lane.stream->id;
    if (id == first_of_run.stream->id) return false;
    return lane.runs.front().first.start_time <= first_of_run.runs.front().first.start_time ||
           (id >= WEFT_FIRST_THREAD_STREAM && id < first_of_run.stream->id);
}

}  // namespace

bool warn_of_several_runs(Reader& reader, std::span<const StreamTotals> streams) {
    const reader::Catalog& catalog = catalog_of(reader);
    std::vector<bool> has_events(catalog.streams.size());
    for (const StreamTotals& stream : streams) has_events[stream.stream - catalog.streams.data()] = stream.events != 0;
    std::vector<const Lane*> counted;
    for (const Lane& lane : catalog.lanes) {
        if (has_events[lane.stream_index]) counted.push_back(&lane);
    }

    for (const Lane& start : catalog.lanes) {
        if (!reader::starts_run(start)) continue;
        const reader::PacketRun& first = start.runs.front();
        const auto has_any = [&](bool is_earlier) {
            return std::ranges::any_of(counted, [&](const Lane* lane) {
                return lane->trace == start.trace && has_come_before(*lane, start) == is_earlier;
            });
        };
        if (!has_any(true) || !has_any(false)) continue;
        pass_of(reader).problems().add(
            Severity::warning, Cause::several_runs, first.file->path, std::nullopt,
            fmt::format(
                "this stream was started at {} s, after the earlier processes had ended, so these figures add up "
                "more than one run",
                format_seconds(start.timeline.ns(first.first.start_time.value_or(0)))),
            "choose one with --begin and --end, or give each run a folder of its own; WEFT_RUN makes processes one "
            "run");
        return true;
    }
    return false;
}

}  // namespace weft::analysis
