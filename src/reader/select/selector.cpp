#include "reader/select/selector.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/glob.hpp"
#include "support/suggest.hpp"

namespace weft::reader {

std::vector<bool> chosen_classes(const Catalog& catalog, const std::vector<std::string>& globs,
                                 const OnUnmatched& unmatched) {
    std::vector<bool> chosen(globs.empty() ? 0 : catalog.event_class_count);
    for (const std::string& glob : globs) {
        bool any = false;
        Suggestion suggestion{glob};
        catalog.visit_event_classes([&](const StreamPlan& /*stream*/, const detail::EventLayout& layout) {
            if (matches(glob, layout.event_class->name)) {
                chosen[layout.index] = any = true;
            } else {
                suggestion.offer(layout.event_class->name);
            }
        });
        if (!any) unmatched(fmt::format("no event is named `{}`", glob), suggestion.hint());
    }
    return chosen;
}

Selector::Selector(Pass& pass, const Selection& selection, ProblemLog& warnings)
    : catalog_(pass.catalog()), is_in_parts_(selection.part.count > 1), streams_(catalog_.streams.size()) {
    const auto warn = [&](const std::string& message, const std::string& hint) {
        warnings.add(Severity::warning, Cause::selection, message, hint);
    };
    classes_ = chosen_classes(catalog_, selection.events, warn);
    for (const TieBreak& tie_break : selection.tie_breaks) {
        if (tie_break.by == TieBreak::By::event) chosen_classes(catalog_, tie_break.names, warn);
    }

    const std::vector<const Lane*> lanes = chosen_lanes(catalog_.lanes, selection);
    const std::size_t lanes_named =
        std::ranges::count_if(catalog_.lanes, [&](const Lane& lane) { return is_chosen(*lane.stream, selection); });
    if (lanes.size() < lanes_named) warn("streams without a clock are outside every range of time", "");
    if (lanes_named == 0 && !catalog_.lanes.empty()) warn("no stream is among those chosen", "`weft info` lists them");
    shares_ = shares_of(selection.part, lanes);
    for (const auto& [lane, share] : shares_) streams_[lane->stream_index].is_chosen = true;
    for (std::size_t i = 0; i < streams_.size(); ++i)
        streams_[i].trace_index = static_cast<std::uint32_t>(catalog_.trace_index_of(catalog_.streams[i]));

    if (!selection.where.empty()) filter_.emplace(pass, selection.where, warnings);
    if (selects_by_time(selection)) find_times(pass, selection, lanes, warnings);
}

void Selector::find_times(Pass& pass, const Selection& selection, const std::vector<const Lane*>& lanes,
                          ProblemLog& warnings) {
    const auto narrow = [](Range& range, Range to) {
        range = {std::max(range.low, to.low), std::min(range.high, to.high)};
    };
    times_.assign(catalog_.traces.size(), all_time);
    for (const Lane* lane : lanes) {
        if (!selection.stream_intersection) break;
        narrow(times_[streams_[lane->stream_index].trace_index],
               pass.time_range(lane->stream_index).value_or(all_time));
    }
    for (std::size_t i = 0; i < times_.size(); ++i) {
        if (times_[i].low > times_[i].high)
            warnings.add(Severity::warning, Cause::selection, catalog_.trace_infos[i].folders.front(), std::nullopt,
                         "the trace's streams are never all active at once");
        narrow(times_[i], {selection.begin_ns.value_or(all_time.low), selection.end_ns.value_or(all_time.high)});
    }
}

bool Selector::is_in_share(const EventView& event) {
    const detail::PacketState& packet = *event.state().packet;
    Stream& stream = streams_[packet.stream_index];
    if (std::exchange(stream.packet_serial, packet.serial) == packet.serial) return stream.is_in_share;
    for (const Lane& lane : catalog_.lanes_of(packet.stream_index)) {
        std::uint64_t position = 0;
        for (const PacketRun& run : lane.runs) {
            if (run.file->relative == packet.file && run.first.offset_bytes <= packet.offset_bytes &&
                packet.offset_bytes < run.end_bytes) {
                position += packet.offset_bytes - run.first.offset_bytes;
                const auto share = shares_.find(&lane);
                return stream.is_in_share =
                           share != shares_.end() && share->second.begin <= position && position < share->second.end;
            }
            position += run.end_bytes - run.first.offset_bytes;
        }
    }
    return stream.is_in_share = false;
}

}  // namespace weft::reader
