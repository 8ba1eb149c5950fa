#include "analysis/totals.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "analysis/runs.hpp"
#include "reader/losses.hpp"
#include "reader/unmerged.hpp"
#include "schema/query.hpp"

namespace weft::analysis {
namespace {

// The counts and spans of some streams, or of all.
struct Tally {
    Tally(const Reader& reader, const std::vector<Pair>& pairs)
        : finder(reader, pairs, adder), by_class(reader.event_class_count()) {}

    void take(const EventView& event, StreamTotals& stream) {
        ++by_class[event.class_index()];
        ++stream.events;
        if (const std::optional<Int128> ns = event.wide_ns()) {
            Range& times = stream.times ? *stream.times : stream.times.emplace(Range{*ns, *ns});
            times = {std::min(times.low, *ns), std::max(times.high, *ns)};
        }
        finder.take(event);
    }

    SpanAdder adder;
    SpanFinder finder;
    std::vector<std::uint64_t> by_class;
};

struct Sums {
    explicit Sums(const Reader& reader) : by_class(reader.event_class_count()), streams(reader.streams().size()) {}

    void add(const Tally& tally) {
        tally.adder.add_to(spans, tally.finder);
        for (std::size_t i = 0; i < by_class.size(); ++i) by_class[i] += tally.by_class[i];
    }

    std::vector<std::uint64_t> by_class;
    std::vector<StreamTotals> streams;
    SpanSums spans;
    std::vector<JobTotals> jobs;
};

// Shows each event to `take` too.
template <typename Take>
std::vector<JobTotals> match_messages(Reader& reader, const Take& take) {
    JobAdder jobs{reader};
    MessageMatcher matcher{reader, jobs};
    for (const EventView& event : reader) {
        take(event);
        matcher.take(event);
    }
    matcher.finish();
    return jobs.totals(matcher.lacks_events());
}

Sums sum_in_order(Reader& reader, Tally& whole) {
    Sums sums{reader};
    sums.jobs =
        match_messages(reader, [&](const EventView& event) { whole.take(event, sums.streams[event.stream_index()]); });
    whole.finder.close_all();
    sums.add(whole);
    return sums;
}

// Spans are found in groups of streams, and beside those tasks one more matches the messages, which takes the merge.
// None if there is a problem. Otherwise `whole` gets the faults, with the first stream's as their examples.
std::optional<Sums> sum_in_parts(const Reader& reader, const std::vector<Pair>& pairs, unsigned jobs,
                                 SpanFinder& whole) {
    const Selection& selection = reader.impl().selection;
    const auto lanes = reader::chosen_lanes(reader.impl().catalog.lanes, selection);
    MessageObserver nobody;
    const unsigned matchers = MessageMatcher{reader, nobody}.has_work() ? 1 : 0;
    const std::size_t groups = std::min<std::size_t>(jobs == 1 ? 1 : 2 * jobs, lanes.size());

    // A finder refers to a reader, which is not the one that its thread reads with.
    std::deque<Reader> owners;
    std::deque<Tally> tallies;
    while (tallies.size() < groups) tallies.emplace_back(owners.emplace_back(reader.clone()), pairs);
    Sums sums{reader};
    const auto work = [&](Reader& clone, std::size_t task) {
        if (task < matchers) {
            clone.select(selection);
            sums.jobs = match_messages(clone, [](const EventView& /*event*/) {});
            return;
        }
        const std::size_t group = task - matchers;
        Tally& tally = tallies[group];
        for (std::size_t i = group * lanes.size() / groups; i < (group + 1) * lanes.size() / groups; ++i) {
            StreamTotals stream;
            reader::read_lane(clone, *lanes[i], {},
                              [&](const EventView& event, reader::Cursor& /*cursor*/) { tally.take(event, stream); });
            sums.streams[lanes[i]->stream_index] = stream;
        }
        tally.finder.close_all();
    };
    if (!reader::run_on_clones(reader, jobs, matchers + groups, matchers + 1, work)) return std::nullopt;
    for (const Tally& tally : tallies) {
        sums.add(tally);
        whole.add_faults_of(tally.finder);
    }
    return sums;
}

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

Totals add_up(Reader& reader, const std::vector<Pair>& pairs, unsigned jobs) {
    Tally whole{reader, pairs};
    std::optional<Sums> of_parts;
    if (whole.finder.keeps_streams_apart() && reader::takes_whole_streams(reader.impl().selection))
        of_parts = sum_in_parts(reader, pairs, jobs, whole.finder);
    Sums sums = of_parts ? std::move(*of_parts) : sum_in_order(reader, whole);
    whole.finder.finish();

    Totals totals{.by_name = count_names(reader, sums.by_class),
                  .spans = sums.spans.take_totals(),
                  .faults = whole.finder.faults(),
                  .jobs = std::move(sums.jobs)};
    for (const reader::Lane& lane : reader.impl().catalog.lanes)
        sums.streams[lane.stream_index].may_lack_end |= reader::may_lack_end(lane);
    reader::GapWatch gaps = reader.impl().watch_gaps();
    for (const std::size_t index : reader.impl().selected_streams()) {
        StreamTotals& stream = sums.streams[index];
        const reader::Gap lost = gaps.at_end(index);
        stream.stream = &reader.streams()[index];
        totals.discarded_events += stream.discarded_events = lost.discarded_events;
        totals.lost_packets += stream.lost_packets = lost.lost_packets;
        totals.events += stream.events;
        totals.times = hull(totals.times, stream.times);
        totals.by_stream.push_back(stream);
    }
    totals.mixes_runs = warn_of_several_runs(reader, totals.by_stream);
    return totals;
}

std::optional<double> rate(std::uint64_t count, std::optional<Range> times) {
    if (!times || times->low == times->high) return std::nullopt;
    return 1e9 * static_cast<double>(count) / static_cast<double>(times->high - times->low);
}

}  // namespace weft::analysis
