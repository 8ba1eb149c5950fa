#include "inspect/stats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "inspect/describe.hpp"
#include "inspect/findings.hpp"
#include "inspect/stats_mpi.hpp"
#include "inspect/stats_program.hpp"
#include "inspect/table.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

using analysis::SpanKind;
using analysis::SpanTotals;
using analysis::Totals;

std::string rate_text(std::optional<double> rate) {
    if (!rate) return "-";
    return *rate < 100 ? fmt::format("{:.3g}", *rate)
                       : grouped(static_cast<std::uint64_t>(std::min(*rate + 0.5, 1e19)));
}

std::string summary(const Totals& totals) {
    std::string text =
        fmt::format("{} in {}", count_of(totals.events, "event"), count_of(totals.by_stream.size(), "stream"));
    if (totals.per_second) {
        text += fmt::format(" over {}, {} per second", duration_text(totals.times->high - totals.times->low),
                            rate_text(totals.per_second));
    }
    if (totals.late_streams != 0)
        text += fmt::format(". The start of {} is gone: rates leave that time out, and imbalance needs a later --begin",
                            count_of(totals.late_streams, "stream"));
    if (totals.discarded_events != 0) text += ". The tracer discarded " + count_of(totals.discarded_events, "event");
    if (totals.lost_packets != 0) text += ". The streams lack " + count_of(totals.lost_packets, "packet");
    if (const auto open = std::ranges::count_if(totals.by_stream, &analysis::StreamTotals::may_lack_end); open != 0)
        text += fmt::format(". The end of {} may be missing", count_of(open, "stream"));
    if (totals.mixes_runs) text += ". This adds up more than one run";
    return text + ".\n";
}

std::string events_table(const Totals& totals, bool all) {
    std::vector<Row> rows{{"Event", "Count", "Share", "Per second"}};
    for (const auto& [name, events, per_second] : totals.by_name) {
        const double share = 100 * static_cast<double>(events) / static_cast<double>(totals.events);
        rows.push_back({name, grouped(events), fmt::format("{:.1f}%", share), rate_text(per_second)});
    }
    return rows.size() > 1 ? table_text("<>>>", std::move(rows), all) : "";
}

std::string streams_table(const Totals& totals, bool all) {
    std::vector<Row> rows{{"Stream", "Events", "Per second", "Discarded", "Lost packets", "File"}};
    for (const analysis::StreamTotals& stream : totals.by_stream) {
        rows.push_back({std::to_string(stream.stream->id), grouped(stream.events), rate_text(stream.per_second),
                        grouped(stream.discarded_events), grouped(stream.lost_packets), stream.stream->files.front()});
    }
    return rows.size() > 1 ? table_text(">>>>><", std::move(rows), all) : "";
}

std::string imbalance_text(std::optional<double> imbalance) {
    return imbalance ? fmt::format("{:.1f}%", 100 * *imbalance) : "-";
}

// A column that would say nothing is left out.
std::string spans_table(const Totals& totals, SpanKind kind, bool all) {
    constexpr const char* headings[] = {"Region", "Function", "Pair", "System call", "Interrupt"};
    std::vector<const SpanTotals*> spans;
    bool nests = false, has_incomplete = false, has_imbalance = false, has_hybrid_ranks = false;
    for (const SpanTotals& span : totals.spans) {
        if (span.name.kind != kind) continue;
        spans.push_back(&span);
        nests |= kind <= SpanKind::function || span.times.exclusive_ns != span.times.inclusive_ns;
        has_incomplete |= span.incomplete != 0;
        has_imbalance |= span.balance.imbalance.has_value();
        has_hybrid_ranks |= span.balance.thread_imbalance && span.balance.thread_imbalance != span.balance.imbalance;
    }
    if (spans.empty()) return "";
    const std::size_t unlisted = all ? 0 : spans.size() - std::min(spans.size(), short_list);
    spans.resize(spans.size() - unlisted);

    std::string alignments;
    std::vector<Row> rows(1 + spans.size());
    const auto add_column = [&](bool is_shown, char alignment, const char* heading, const auto& cell) {
        if (!is_shown) return;
        alignments += alignment;
        rows[0].emplace_back(heading);
        for (std::size_t i = 0; i < spans.size(); ++i) rows[i + 1].push_back(cell(*spans[i]));
    };
    const auto add_time = [&](bool is_shown, const char* heading, const auto& ns) {
        add_column(is_shown && totals.has_clock, '>', heading,
                   [&](const SpanTotals& span) { return span.times.has_time ? duration_text(ns(span)) : "-"; });
    };
    const auto add_percentile = [&](const char* heading, unsigned percent) {
        add_column(totals.has_clock, '>', heading, [&](const SpanTotals& span) {
            return span.times.calls != 0
                       ? duration_text(percent < 100 ? span.durations.percentile(percent) : span.durations.most())
                       : "-";
        });
    };
    add_column(true, '<', headings[static_cast<std::size_t>(kind)],
               [](const SpanTotals& span) { return span.name.text; });
    add_column(true, '>', "Calls", [](const SpanTotals& span) { return grouped(span.times.calls); });
    add_column(has_incomplete, '>', "Incomplete", [](const SpanTotals& span) { return grouped(span.incomplete); });
    add_time(true, nests ? "Inclusive" : "Time", [](const SpanTotals& span) { return span.times.inclusive_ns; });
    add_time(nests, "Exclusive", [](const SpanTotals& span) { return span.times.exclusive_ns; });
    add_percentile("Median", 50);
    add_percentile("90%", 90);
    add_percentile("99%", 99);
    add_percentile("Longest", 100);
    add_column(has_imbalance, '>', "Imbalance",
               [](const SpanTotals& span) { return imbalance_text(span.balance.imbalance); });
    add_column(has_imbalance, '<', "Most on",
               [](const SpanTotals& span) { return span.balance.imbalance > 0 ? span.balance.most_on : ""; });
    add_column(has_hybrid_ranks, '>', "Among threads",
               [](const SpanTotals& span) { return imbalance_text(span.balance.thread_imbalance); });
    return table_text(alignments, std::move(rows), all, unlisted);
}

// A cut tree keeps its heaviest nodes. None is heavier than the one above it, which also comes first.
std::string tree_table(const Totals& totals, bool all) {
    const std::vector<analysis::TreeNode>& tree = totals.tree;
    if (!totals.has_clock || std::ranges::none_of(tree, &analysis::TreeNode::depth)) return "";
    std::vector<std::size_t> shown(tree.size());
    std::iota(shown.begin(), shown.end(), 0);
    std::ranges::stable_sort(shown, std::greater{}, [&](std::size_t index) { return tree[index].weight_ns; });
    if (!all) shown.resize(std::min(shown.size(), short_list));
    std::ranges::sort(shown);

    const bool has_owners = std::ranges::any_of(tree, [](const analysis::TreeNode& node) { return node.owners > 1; });
    std::vector<Row> rows{{"Call tree", "Calls", "Inclusive", "Exclusive", "Run by", "Imbalance"}};
    for (const std::size_t index : shown) {
        const analysis::TreeNode& node = tree[index];
        const auto time = [&](Int128 ns) { return node.times.has_time ? duration_text(ns) : "-"; };
        rows.push_back({std::string(2 * node.depth, ' ') + node.name, node.is_frame ? "-" : grouped(node.times.calls),
                        time(node.times.inclusive_ns), time(node.times.exclusive_ns), grouped(node.owners),
                        imbalance_text(node.imbalance)});
    }
    for (Row& row : rows) row.resize(has_owners ? 6 : 4);
    return table_text(has_owners ? "<>>>>>" : "<>>>", std::move(rows), all, tree.size() - shown.size());
}

std::string threads_table(const Totals& totals, bool all) {
    using analysis::ThreadTotals;
    const std::span threads{totals.threads.begin(),
                            std::ranges::partition_point(totals.threads, [](const ThreadTotals& thread) {
                                return thread.running_ns.has_value();
                            })};
    if (threads.empty() || !totals.has_clock) return "";
    const auto any_has = [&](auto member) {
        return std::ranges::any_of(threads, [&](const ThreadTotals& thread) { return (thread.*member).has_value(); });
    };
    const bool has_hosts =
        std::ranges::any_of(threads, [&](const ThreadTotals& thread) { return thread.host != threads[0].host; });
    const bool has_states = any_has(&ThreadTotals::ready_ns);
    const bool is_shown[] = {true,       true,       any_has(&ThreadTotals::process_id),
                             has_hosts,  true,       has_states,
                             has_states, has_states, has_states};

    const auto number = [](std::optional<std::int64_t> value) { return value ? std::to_string(*value) : "-"; };
    const auto time = [](std::optional<Int128> ns) { return ns ? duration_text(*ns) : "-"; };
    std::vector<Row> rows{
        {"Thread", "Id", "Process", "Host", "Running", "Ready", "Blocked", "Wake-ups", "Slowest wake-up"}};
    const std::size_t shown = all ? threads.size() : std::min(threads.size(), short_list);
    for (const ThreadTotals& thread : threads.first(shown)) {
        rows.push_back({thread.name, number(thread.id), number(thread.process_id), thread.host.value_or("-"),
                        time(thread.running_ns), time(thread.ready_ns), time(thread.blocked_ns),
                        thread.wakeups ? grouped(*thread.wakeups) : "-", time(thread.longest_wakeup_ns)});
    }
    std::string alignments = "<>><>>>>>";
    for (auto column = std::ssize(is_shown); column-- > 0;) {
        if (is_shown[column]) continue;
        alignments.erase(column, 1);
        for (Row& row : rows) row.erase(row.begin() + column);
    }
    return table_text(alignments, std::move(rows), all, threads.size() - shown);
}

std::string counters_table(const Totals& totals, bool all) {
    std::vector<Row> rows{{"Counter", "Of", "Least", "Mean", "Most"}};
    for (const analysis::CounterTotals& counter : totals.counters) {
        rows.push_back({counter.name, counter.owner, std::to_string(counter.least), fmt::format("{:.1f}", counter.mean),
                        std::to_string(counter.most)});
    }
    return rows.size() > 1 ? table_text("<<>>>", std::move(rows), all) : "";
}

}  // namespace

std::string stats_text(const Totals& totals, bool all) {
    std::string text;
    for (const analysis::JobTotals& job : totals.jobs) text += findings_text(job, totals.jobs.size() > 1);
    text += threads_findings_text(totals.openmp, totals.jobs.empty()) + run_text(totals.program) + summary(totals) +
            events_table(totals, all) + streams_table(totals, all);
    for (const SpanKind kind :
         {SpanKind::region, SpanKind::function, SpanKind::pair, SpanKind::system_call, SpanKind::interrupt})
        text += spans_table(totals, kind, all);
    text += tree_table(totals, all) + program_tables(totals, all) + threads_table(totals, all) +
            counters_table(totals, all);
    for (const analysis::JobTotals& job : totals.jobs) text += job_text(job, totals.jobs.size() > 1, all);
    return text;
}

}  // namespace weft::inspect
