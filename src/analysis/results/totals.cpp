#include "analysis/results/totals.hpp"

#include <algorithm>
#include <map>

#include "analysis/results/runs.hpp"
#include "reader/catalog/losses.hpp"
#include "reader/parallel/executor.hpp"
#include "schema/query.hpp"
#include "support/count_text.hpp"

namespace weft::analysis {
namespace {

// What one timeline adds up to. That may be of some streams only.
struct Tally final : JobAdder {
    Tally(reader::Pass& pass, const Selection& selection, const std::vector<Pair>& pairs, Needs needs)
        : JobAdder(pass.catalog()),
          timeline(pass, selection, pairs, *this, needs),
          by_class(pass.catalog().event_class_count),
          lists_turns(needs.names_of_turns) {}

    [[gnu::always_inline]] void count(const EventView& event, StreamTotals& stream) {
        ++by_class[event.class_index()];
        ++stream.events;
        if (const std::optional<Int128> ns = timeline.time_of(event)) {
            Range& times = stream.times ? *stream.times : stream.times.emplace(Range{*ns, *ns});
            times = {std::min(times.low, *ns), std::max(times.high, *ns)};
        }
    }

    void closed(const Span& span, const EventView* /*event*/) override {
        if (adds_spans && (lists_turns || span.kind != SpanKind::running)) spans.add(span);
        if (timeline.names().has_openmp()) openmp.add(span, timeline);
        if (!timeline.keeps_streams_apart()) threads.add(span, timeline.threads());
    }
    void sampled(const Sample& sample) override {
        if (!adds_spans) return;
        spans.add(sample);
        program.add(sample);
    }
    void described(const ProcessFacts& facts) override {
        JobAdder::described(facts);
        program.add(facts);
    }
    void used(const FileUse& use) override { program.add(use); }
    void skipped(NameId function, std::uint64_t calls) override { program.add(function, calls); }
    std::vector<IdleThreads> idle_threads(std::uint32_t origin) const override {
        return openmp.idle_threads(origin, timeline);
    }
    void state_ended(const ThreadState& state) override {
        threads.add(state);
        flows.add(state);
    }
    void counted(const Counter& counter, long double value, Range times) override {
        counters.add(counter, value, times);
    }
    void flowed(const Flow& flow) override { flows.add(flow); }

    Timeline timeline;
    std::vector<std::uint64_t> by_class;
    bool lists_turns, adds_spans = true;
    SpanAdder spans;
    ProgramAdder program;
    OpenMpAdder openmp;
    ThreadAdder threads;
    FlowAdder flows;
    CounterAdder counters;
};

struct Tallies {
    explicit Tallies(const reader::Catalog& catalog) : streams(catalog.streams.size()) {}

    std::optional<reader::Executor> executor;  // which has the passes of the timelines
    std::vector<std::unique_ptr<Tally>> all;   // in the order of their streams

    std::vector<StreamTotals> streams;
};

void tally_in_order(Tally& tally, std::vector<StreamTotals>& streams, unsigned jobs) {
    tally.timeline.take_all(
        [&](const EventView& event, bool /*is_edge*/) { tally.count(event, streams[event.stream_index()]); }, jobs);
    tally.timeline.close_all();
}

// Whether it takes all streams, and of those at most a range of time that their clocks tell.
bool is_plain_range(const reader::Pass& pass) {
    Selection rest = pass.selection();
    rest.begin_ns = rest.end_ns = std::nullopt;
    return reader::takes_whole_streams(rest) && rest.stream_ids.empty() && rest.stream_files.empty() &&
           std::ranges::all_of(pass.catalog().streams, &StreamInfo::clock);
}

bool can_go_by_stream(const reader::Pass& pass, const Timeline& timeline) {
    if (!timeline.keeps_streams_apart() || timeline.has_messages() || timeline.follows_processes()) return false;
    if (timeline.selects_all()) return reader::takes_whole_streams(pass.selection());
    return is_plain_range(pass);
}

// `range` selects all, or a range of time.
void tally_by_stream(reader::Pass& pass, const Selection& range, const std::vector<Pair>& pairs, Needs needs,
                     Tallies& tallies) {
    reader::Executor& executor = tallies.executor.emplace(pass, needs.jobs);
    tallies.all.clear();
    tallies.all.resize(executor.tasks_by_stream());
    executor.by_stream([&](reader::Pass& own, std::size_t task, std::span<reader::Piece> pieces) {
        Tally& tally = *(tallies.all[task] = std::make_unique<Tally>(own, range, pairs, needs));
        for (reader::Piece& piece : pieces) {
            StreamTotals stream;
            tally.timeline.begin_stream();
            reader::read_piece(own, piece, own.problems(), [&](const EventView& event, reader::Cursor& /*cursor*/) {
                if (tally.timeline.take(event).is_selected) tally.count(event, stream);
            });
            tallies.streams[piece.lane->stream_index] = stream;
        }
        if (!reader::selects_by_time(range)) tally.timeline.close_all();
    });
    if (!reader::selects_by_time(range)) return;
    Int128 last_ns = reader::all_time.low;
    for (const auto& tally : tallies.all) last_ns = std::max(last_ns, tally->timeline.last_ns());
    for (const auto& tally : tallies.all) {
        tally->timeline.end_streams(last_ns);
        tally->timeline.close_all();
    }
}

std::vector<NameCount> count_names(const reader::Catalog& catalog, const Tallies& tallies) {
    std::map<std::string_view, std::uint64_t> counts;
    catalog.visit_event_classes([&](const reader::StreamPlan& /*stream*/, const detail::EventLayout& layout) {
        for (const auto& tally : tallies.all) {
            if (tally->by_class[layout.index] != 0) counts[layout.event_class->name] += tally->by_class[layout.index];
        }
    });
    std::vector<NameCount> by_name;
    by_name.reserve(counts.size());
    for (const auto& [name, events] : counts) by_name.push_back({std::string{name}, events});
    std::ranges::stable_sort(by_name, std::greater{}, &NameCount::events);
    return by_name;
}

void add_timelines(const Tallies& tallies, bool lists_owners, Totals& totals, reader::ProblemLog& problems) {
    SpanSums sums;
    for (const auto& tally : tallies.all) {
        sums.add(tally->spans, tally->timeline);
        totals.faults.add(tally->timeline.faults());
        tally->counters.append_to(totals.counters);
    }
    sort_counters(totals.counters);
    totals.components = sums.components(lists_owners);
    totals.faults.report(problems);
    totals.spans = sums.take_totals(lists_owners);
    if (std::optional<std::vector<TreeNode>> tree = sums.tree()) {
        totals.tree = std::move(*tree);
    } else {
        problems.add(Severity::warning, Cause::unbalanced_spans,
                     "spans nest in over " + grouped(SpanNames::most_paths) + " ways, so there is no call tree");
    }
    if (tallies.all.empty()) return;

    // Threads, flows and messages are found only by a timeline of all streams.
    Tally& first = *tallies.all.front();
    totals.threads = first.threads.totals(first.timeline, first.spans);
    totals.processes = process_totals(totals.threads);
    totals.cpus = first.threads.cpu_totals(first.timeline.threads());
    totals.has_errors_of_calls = first.timeline.plans().has_results();
    totals.jobs = first.totals(first.timeline);
    totals.program = first.program.totals(first.timeline);
    totals.flows = first.flows.totals(first.timeline.threads());
    totals.has_mpi_flow = first.latencies().count() != 0;
    if (totals.has_mpi_flow) totals.flows.insert(totals.flows.begin(), {"MPI message", first.latencies()});
    for (const FlowTotals& flow : totals.flows) {
        if (flow.early == 0) continue;
        problems.add(Severity::warning, Cause::message_order,
                     fmt::format("`{}` has no latency, since {} of {} arrive before they leave", flow.name,
                                 grouped(flow.early), grouped(flow.count())),
                     "the clocks differ, which --sync corrects");
    }
    for (const Guess& guess : first.timeline.plans().guesses()) {
        const auto has_events = [&](const auto& tally) {
            return std::ranges::any_of(guess.classes, [&](std::size_t type) { return tally->by_class[type] != 0; });
        };
        if (std::ranges::any_of(tallies.all, has_events)) totals.guesses.push_back(guess);
    }
}

void add_streams(const reader::Pass& pass, std::vector<StreamTotals>& streams, Totals& totals) {
    const reader::Catalog& catalog = pass.catalog();
    for (const reader::Lane& lane : catalog.lanes)
        streams[lane.stream_index].may_lack_end |= reader::may_lack_end(lane);
    reader::GapWatch gaps{catalog.lanes, streams.size(), pass.selection()};
    for (const std::size_t index : pass.selected_streams()) {
        StreamTotals& stream = streams[index];
        const reader::Gap lost = gaps.at_end(index);
        stream.stream = &catalog.streams[index];
        totals.discarded_events += stream.discarded_events = lost.discarded_events;
        totals.lost_packets += stream.lost_packets = lost.lost_packets;
        totals.events += stream.events;
        totals.times = hull(totals.times, stream.times);
        totals.has_clock |= stream.stream->clock != nullptr || stream.times;
        totals.by_stream.push_back(stream);
    }
}

std::optional<double> rate(std::uint64_t count, std::optional<Range> times) {
    if (!times || times->low == times->high) return std::nullopt;
    return 1e9 * static_cast<double>(count) / static_cast<double>(times->high - times->low);
}

void add_rates(const reader::Catalog& catalog, Totals& totals) {
    if (!rate(totals.events, totals.times)) return;
    const auto [first_ns, last_ns] = *totals.times;
    std::uint64_t events_of_others = totals.events;
    double of_late_streams = 0;
    for (StreamTotals& stream : totals.by_stream) {
        const reader::Lane& lane = catalog.lanes_of(stream.stream - catalog.streams.data()).front();
        const std::optional<std::uint64_t> start = lane.runs.front().first.start_time;
        const Int128 start_ns = start && reader::lacks_start(lane) ? lane.timeline.ns(*start) : first_ns;
        const bool is_late = start_ns - first_ns > (last_ns - first_ns) / 100 && start_ns < last_ns;
        stream.per_second = rate(stream.events, Range{is_late ? start_ns : first_ns, last_ns});
        if (!is_late) continue;
        ++totals.late_streams;
        events_of_others -= stream.events;
        of_late_streams += *stream.per_second;
    }
    totals.per_second = *rate(events_of_others, totals.times) + of_late_streams;
    if (totals.late_streams != 0) return;
    for (NameCount& name : totals.by_name) name.per_second = rate(name.events, totals.times);
}

// Those who have more of their time in the trace would seem to have more of the work.
void withhold_imbalance(Totals& totals) {
    for (SpanTotals& span : totals.spans) span.balance.withhold_imbalance();
    for (ComponentTotals& component : totals.components) component.balance.withhold_imbalance();
    for (TreeNode& node : totals.tree) {
        node.imbalance.reset();
        node.extent.reset();
    }
}

}  // namespace

Totals add_up(Reader& reader, const std::vector<Pair>& pairs, const TotalsOptions& options) {
    reader::Pass& pass = pass_of(reader);
    Tallies tallies{pass.catalog()};
    using Part = TotalsOptions::Part;
    const bool wants_all = options.part == Part::all;
    const Needs needs{.threads = false,
                      .messages = options.part != Part::spans,
                      .code = true,
                      .waits = options.part != Part::spans,
                      .names_of_turns = options.lists_turns,
                      .counters = wants_all,
                      .flows = wants_all,
                      .files = wants_all,
                      .graph_budget_bytes = options.graph_budget_bytes,
                      .jobs = options.jobs};
    Tally& whole = *tallies.all.emplace_back(std::make_unique<Tally>(pass, pass.selection(), pairs, needs));
    whole.adds_spans = options.part != Part::jobs;
    if (can_go_by_stream(pass, whole.timeline)) {
        Selection range;
        if (!whole.timeline.selects_all())
            range = {.begin_ns = pass.selection().begin_ns, .end_ns = pass.selection().end_ns};
        tally_by_stream(pass, range, pairs,
                        {.threads = false, .messages = false, .counters = wants_all, .jobs = options.jobs}, tallies);
    } else {
        tally_in_order(whole, tallies.streams, options.jobs);
    }

    Totals totals{.by_name = count_names(pass.catalog(), tallies)};
    add_timelines(tallies, options.lists_owners, totals, pass.problems());
    add_streams(pass, tallies.streams, totals);
    add_rates(pass.catalog(), totals);
    if (tallies.all.size() == 1 && totals.times) {
        const Tally& only = *tallies.all[0];
        totals.openmp = only.openmp.totals(only.timeline, totals.jobs, totals.times->high - totals.times->low);
    }
    if (options.lists_symbols && !tallies.all.empty())
        totals.symbols = tallies.all[0]->timeline.object_names().kept_text();
    if (totals.late_streams != 0) withhold_imbalance(totals);
    totals.mixes_runs = warn_of_several_runs(reader, totals.by_stream);
    return totals;
}

}  // namespace weft::analysis
