#include "analysis/totals.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "reader/reader_impl.hpp"
#include "schema/query.hpp"

namespace weft::analysis {
namespace {

void add(SpanTimes& sum, const SpanTimes& more) {
    sum.calls += more.calls;
    sum.inclusive_ns += more.inclusive_ns;
    sum.exclusive_ns += more.exclusive_ns;
}

class SpanAdder final : public SpanObserver {
public:
    void opened(const Span& /*span*/, const EventView& /*event*/) override {}

    // The time of a recursive call waits with the call around it, and counts only if that one is never completed.
    void closed(const Span& span, const EventView* /*event*/) override {
        if (span.cell >= cells_.size()) cells_.resize(span.cell + 1);
        if (span.name >= by_name_.size()) by_name_.resize(span.name + 1);
        Cell& cell = cells_[span.cell];
        cell.name = span.name;
        cell.track = span.track;
        const bool is_complete = span.ending == Span::Ending::complete;
        const std::uint64_t call = std::uint64_t{span.cell} << 32 | span.recursion;
        Int128 waiting_ns = 0;
        if (const auto found = recursive_ns_.find(call); found != recursive_ns_.end()) {
            waiting_ns = found->second;
            recursive_ns_.erase(found);
        }
        (span.recursion != 0 ? recursive_ns_[call - 1] : cell.times.inclusive_ns) +=
            is_complete ? span.duration_ns() : waiting_ns;
        if (!is_complete) {
            ++by_name_[span.name].incomplete;
            return;
        }
        add(cell.times, {1, 0, span.exclusive_ns()});
        by_name_[span.name].durations.add(span.duration_ns());
    }

    std::vector<SpanTotals> totals(const SpanFinder& finder) {
        const Tracks& tracks = finder.tracks();
        std::array<std::set<std::string_view>, span_kind_count> owners, track_names;
        std::erase_if(cells_, [](const Cell& cell) { return !cell.name; });
        const auto kind_of = [&](NameId name) { return static_cast<std::size_t>(finder.names()[name].kind); };
        for (const Cell& cell : cells_) {
            if (tracks[cell.track].kind == Track::Kind::overlap) continue;
            owners[kind_of(*cell.name)].insert(tracks[cell.track].owner);
            track_names[kind_of(*cell.name)].insert(tracks[cell.track].name);
        }
        // Within a single rank, the threads are compared.
        const auto is_by_track = [&](NameId name) { return owners[kind_of(name)].size() == 1; };

        std::vector<std::map<std::string_view, SpanTimes>> by_owner(by_name_.size());
        for (const Cell& cell : cells_) {
            const Track& track = tracks[cell.track];
            add(by_name_[*cell.name].times, cell.times);
            if (track.kind != Track::Kind::overlap)
                add(by_owner[*cell.name][is_by_track(*cell.name) ? track.name : track.owner], cell.times);
        }
        for (NameId name = 0; name < by_name_.size(); ++name) {
            SpanTotals& totals = by_name_[name];
            totals.name = finder.names()[name];
            for (const auto& [owner, times] : by_owner[name]) totals.by_owner.push_back({std::string{owner}, times});
            std::ranges::stable_sort(totals.by_owner, std::greater{},
                                     [](const OwnerTimes& owner) { return owner.times.inclusive_ns; });
            totals.imbalance = imbalance(totals, (is_by_track(name) ? track_names : owners)[kind_of(name)].size());
        }
        std::erase_if(by_name_, [](const SpanTotals& totals) { return totals.times.calls + totals.incomplete == 0; });
        std::ranges::sort(by_name_, {}, [](const SpanTotals& totals) {
            return std::tuple{totals.name.kind, -totals.times.inclusive_ns, std::string_view{totals.name.text}};
        });
        return std::move(by_name_);
    }

private:
    struct Cell {
        std::optional<NameId> name;  // none if no span was opened in it
        TrackId track = 0;
        SpanTimes times;
    };

    static std::optional<double> imbalance(const SpanTotals& totals, std::size_t owners) {
        const bool is_balanced = totals.name.kind != SpanKind::system_call && totals.name.kind != SpanKind::running;
        if (!is_balanced || owners < 2 || totals.by_owner.empty() || totals.times.inclusive_ns == 0)
            return std::nullopt;
        const Int128 excess = totals.by_owner.front().times.inclusive_ns * owners - totals.times.inclusive_ns;
        return static_cast<double>(excess) / static_cast<double>(totals.times.inclusive_ns);
    }

    std::vector<Cell> cells_;
    FlatMap<std::uint64_t, Int128> recursive_ns_;  // by the cell and the recursion of an open call
    std::vector<SpanTotals> by_name_;
};

std::vector<NameCount> count_names(const Reader& reader, const std::vector<std::uint64_t>& by_class) {
    std::map<std::string_view, std::uint64_t> counts;
    reader.impl().catalog.visit_event_classes(
        [&](const reader::StreamPlan& /*stream*/, const detail::EventLayout& layout) {
            if (by_class[layout.index] != 0) counts[layout.event_class->name] += by_class[layout.index];
        });
    std::vector<NameCount> by_name;
    by_name.reserve(counts.size());
    for (const auto& [name, events] : counts) by_name.push_back({std::string{name}, events});
    std::ranges::stable_sort(by_name, std::greater{}, &NameCount::events);
    return by_name;
}

}  // namespace

Totals add_up(Reader& reader, const std::vector<Pair>& pairs) {
    SpanAdder adder;
    SpanFinder finder{reader, pairs, adder};
    JobAdder jobs{reader};
    MessageMatcher matcher{reader, jobs};
    std::vector<StreamTotals> streams(reader.streams().size());
    std::vector<std::uint64_t> by_class(reader.event_class_count());
    for (const EventView& event : reader) {
        ++by_class[event.class_index()];
        StreamTotals& stream = streams[event.stream_index()];
        ++stream.events;
        if (const std::optional<Int128> ns = event.wide_ns()) stream.times = hull(stream.times, Range{*ns, *ns});
        finder.take(event);
        matcher.take(event);
    }
    finder.finish();
    matcher.finish();

    Totals totals{.by_name = count_names(reader, by_class),
                  .spans = adder.totals(finder),
                  .faults = finder.faults(),
                  .jobs = jobs.totals(matcher.lacks_events())};
    reader::GapWatch gaps = reader.impl().watch_gaps();
    for (const std::size_t index : reader.impl().selected_streams()) {
        StreamTotals& stream = streams[index];
        const reader::Gap lost = gaps.at_end(index);
        stream.stream = &reader.streams()[index];
        totals.discarded_events += stream.discarded_events = lost.discarded_events;
        totals.lost_packets += stream.lost_packets = lost.lost_packets;
        totals.events += stream.events;
        totals.times = hull(totals.times, stream.times);
        totals.by_stream.push_back(stream);
    }
    return totals;
}

std::optional<double> rate(std::uint64_t count, std::optional<Range> times) {
    if (!times || times->low == times->high) return std::nullopt;
    return 1e9 * static_cast<double>(count) / static_cast<double>(times->high - times->low);
}

}  // namespace weft::analysis
