#include "inspect/stats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "inspect/describe.hpp"
#include "inspect/findings.hpp"
#include "inspect/stats_mpi.hpp"
#include "inspect/stats_program.hpp"
#include "inspect/stats_system.hpp"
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

void append_extent(Row& row, const std::optional<analysis::Extent>& extent) {
    for (const auto member : {&analysis::Extent::least_ns, &analysis::Extent::mean_ns, &analysis::Extent::most_ns})
        row.push_back(extent ? duration_text((*extent).*member) : "-");
}

std::string errors_text(const SpanTotals& span) {
    const auto most = std::ranges::max_element(span.errors, {}, [](const auto& entry) { return entry.second; });
    if (most == span.errors.end()) return "";
    return error_name(most->first) + (span.errors.size() > 1 ? ", ..." : "");
}

// A column that would say nothing is left out.
std::string spans_table(const Totals& totals, SpanKind kind, bool all) {
    constexpr const char* headings[] = {"Region", "Function", "Call", "Callback", "Pair", "System call", "Interrupt"};
    std::vector<const SpanTotals*> spans;
    bool nests = false, has_incomplete = false, has_imbalance = false, has_hybrid_ranks = false, has_errors = false;
    for (const SpanTotals& span : totals.spans) {
        if (span.name.kind != kind) continue;
        spans.push_back(&span);
        nests |= kind <= SpanKind::function || span.times.exclusive_ns != span.times.inclusive_ns;
        has_errors |= !span.errors.empty();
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
    add_column(has_errors, '>', "Errors", [](const SpanTotals& span) { return grouped(span.times.errors); });
    add_column(has_errors, '<', "Mostly", errors_text);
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
    std::vector<Row> rows{
        {"Call tree", "Calls", "Inclusive", "Exclusive", "Run by", "Imbalance", "Least", "Mean", "Most"}};
    for (const std::size_t index : shown) {
        const analysis::TreeNode& node = tree[index];
        const auto time = [&](Int128 ns) { return node.times.has_time ? duration_text(ns) : "-"; };
        rows.push_back({std::string(2 * node.depth, ' ') + node.name, node.is_frame ? "-" : grouped(node.times.calls),
                        time(node.times.inclusive_ns), time(node.times.exclusive_ns), grouped(node.owners),
                        imbalance_text(node.imbalance)});
        append_extent(rows.back(), node.extent);
    }
    // Components run on different numbers of ranks, so their sums cannot be compared.
    const std::size_t columns = !has_owners ? 4 : totals.components.empty() ? 6 : 9;
    for (Row& row : rows) row.resize(columns);
    return table_text(std::string_view{"<>>>>>>>>"}.substr(0, columns), std::move(rows), all,
                      tree.size() - shown.size());
}

std::string components_table(const Totals& totals, bool all) {
    std::vector<Row> rows{{"Component", "Run by", "Least", "Mean", "Most", "Imbalance", "Most on"}};
    for (const auto& [name, ns, balance] : totals.components) {
        Row& row = rows.emplace_back(Row{name, grouped(balance.owners)});
        append_extent(row, balance.extent);
        row.insert(row.end(), {imbalance_text(balance.imbalance), balance.imbalance > 0 ? balance.most_on : ""});
    }
    return rows.size() > 1 && totals.has_clock ? table_text("<>>>>><", std::move(rows), all) : "";
}

std::string guesses_text(const Totals& totals) {
    if (totals.guesses.empty()) return "";
    const analysis::Guess& first = totals.guesses.front();
    const std::size_t more = totals.guesses.size() - 1;
    return reader::printable(fmt::format("Assumed from their names: `{}` and `{}`{} begin and end spans, which nest "
                                         "within each {}. --span or --rules replaces that.",
                                         first.begin, first.end,
                                         more != 0 ? ", and " + count_of(more, "more pair") + "," : "",
                                         first.thread_field.empty() ? "stream, or thread if a scheduler tells it"
                                                                    : "`" + first.thread_field + "`")) +
           '\n';
}

}  // namespace

std::string stats_text(const Totals& totals, bool all) {
    std::string text = chain_text(totals, all);
    for (const analysis::JobTotals& job : totals.jobs) text += findings_text(job, totals.jobs.size() > 1);
    text += threads_findings_text(totals.openmp, totals.jobs.empty()) + run_text(totals.program) + summary(totals) +
            guesses_text(totals) + events_table(totals, all) + streams_table(totals, all) +
            components_table(totals, all);
    for (const SpanKind kind : {SpanKind::region, SpanKind::function, SpanKind::call, SpanKind::callback,
                                SpanKind::pair, SpanKind::system_call, SpanKind::interrupt}) {
        text += spans_table(totals, kind, all);
        if (kind == SpanKind::function) text += counted_table(totals.program, all);
    }
    text += tree_table(totals, all) + program_tables(totals, all) + system_tables(totals, all);
    for (const analysis::JobTotals& job : totals.jobs) text += job_text(job, totals.jobs.size() > 1, all);
    return text;
}

}  // namespace weft::inspect
