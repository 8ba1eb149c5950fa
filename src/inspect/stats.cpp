#include "inspect/stats.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "inspect/describe.hpp"
#include "inspect/stats_mpi.hpp"
#include "inspect/table.hpp"

namespace weft::inspect {
namespace {

using analysis::SpanKind;
using analysis::SpanTotals;
using analysis::Totals;

std::string rate_text(std::uint64_t count, std::optional<Range> times) {
    const std::optional<double> rate = analysis::rate(count, times);
    if (!rate) return "-";
    return *rate < 100 ? fmt::format("{:.3g}", *rate)
                       : grouped(static_cast<std::uint64_t>(std::min(*rate + 0.5, 1e19)));
}

std::string summary(const Totals& totals) {
    std::string text =
        fmt::format("{} in {}", count_of(totals.events, "event"), count_of(totals.by_stream.size(), "stream"));
    if (analysis::rate(totals.events, totals.times)) {
        text += fmt::format(" over {}, {} per second", duration_text(totals.times->high - totals.times->low),
                            rate_text(totals.events, totals.times));
    }
    if (totals.discarded_events != 0) text += ". The tracer discarded " + count_of(totals.discarded_events, "event");
    if (totals.lost_packets != 0) text += ". The streams lack " + count_of(totals.lost_packets, "packet");
    if (const auto open = std::ranges::count_if(totals.by_stream, &analysis::StreamTotals::may_lack_end); open != 0)
        text += fmt::format(". The end of {} may be missing", count_of(open, "stream"));
    if (totals.mixes_runs) text += ". This adds up more than one run";
    return text + ".\n";
}

std::string events_table(const Totals& totals, bool all) {
    std::vector<Row> rows{{"Event", "Count", "Share", "Per second"}};
    for (const auto& [name, events] : totals.by_name) {
        const double share = 100 * static_cast<double>(events) / static_cast<double>(totals.events);
        rows.push_back({name, grouped(events), fmt::format("{:.1f}%", share), rate_text(events, totals.times)});
    }
    return rows.size() > 1 ? table_text("<>>>", std::move(rows), all) : "";
}

std::string streams_table(const Totals& totals, bool all) {
    std::vector<Row> rows{{"Stream", "Events", "Per second", "Discarded", "Lost packets", "File"}};
    for (const analysis::StreamTotals& stream : totals.by_stream) {
        rows.push_back({std::to_string(stream.stream->id), grouped(stream.events),
                        rate_text(stream.events, totals.times), grouped(stream.discarded_events),
                        grouped(stream.lost_packets), stream.stream->files.front()});
    }
    return rows.size() > 1 ? table_text(">>>>><", std::move(rows), all) : "";
}

// A column that would say nothing is left out.
std::string spans_table(const Totals& totals, SpanKind kind, bool all) {
    constexpr const char* headings[] = {"Region", "Function", "Pair", "System call", "Interrupt", "Running thread"};
    std::vector<const SpanTotals*> spans;
    bool nests = false, has_incomplete = false, has_imbalance = false;
    for (const SpanTotals& span : totals.spans) {
        if (span.name.kind != kind) continue;
        spans.push_back(&span);
        nests |= kind <= SpanKind::function || span.times.exclusive_ns != span.times.inclusive_ns;
        has_incomplete |= span.incomplete != 0 && kind != SpanKind::running;
        has_imbalance |= span.imbalance.has_value();
    }
    if (spans.empty()) return "";

    std::string alignments;
    std::vector<Row> rows(1 + spans.size());
    const auto add_column = [&](bool is_shown, char alignment, const char* heading, const auto& cell) {
        if (!is_shown) return;
        alignments += alignment;
        rows[0].emplace_back(heading);
        for (std::size_t i = 0; i < spans.size(); ++i) rows[i + 1].push_back(cell(*spans[i]));
    };
    const auto add_time = [&](bool is_shown, const char* heading, const auto& ns) {
        add_column(is_shown && totals.times, '>', heading,
                   [&](const SpanTotals& span) { return span.times.calls != 0 ? duration_text(ns(span)) : "-"; });
    };
    add_column(true, '<', headings[static_cast<std::size_t>(kind)],
               [](const SpanTotals& span) { return span.name.text; });
    add_column(true, '>', kind == SpanKind::running ? "Turns" : "Calls",
               [](const SpanTotals& span) { return grouped(span.times.calls); });
    add_column(has_incomplete, '>', "Incomplete", [](const SpanTotals& span) { return grouped(span.incomplete); });
    add_time(true, nests ? "Inclusive" : "Time", [](const SpanTotals& span) { return span.times.inclusive_ns; });
    add_time(nests, "Exclusive", [](const SpanTotals& span) { return span.times.exclusive_ns; });
    add_time(true, "Median", [](const SpanTotals& span) { return span.durations.percentile(50); });
    add_time(true, "90%", [](const SpanTotals& span) { return span.durations.percentile(90); });
    add_time(true, "99%", [](const SpanTotals& span) { return span.durations.percentile(99); });
    add_time(true, "Longest", [](const SpanTotals& span) { return span.durations.most(); });
    add_column(has_imbalance, '>', "Imbalance", [](const SpanTotals& span) {
        return span.imbalance ? fmt::format("{:.1f}%", 100 * *span.imbalance) : "-";
    });
    add_column(has_imbalance, '<', "Most on",
               [](const SpanTotals& span) { return span.imbalance > 0 ? span.by_owner.front().owner : ""; });
    return table_text(alignments, std::move(rows), all);
}

}  // namespace

std::string stats_text(const Totals& totals, bool all) {
    std::string text = summary(totals) + events_table(totals, all) + streams_table(totals, all);
    for (std::size_t kind = 0; kind < analysis::span_kind_count; ++kind)
        text += spans_table(totals, static_cast<SpanKind>(kind), all);
    for (const analysis::JobTotals& job : totals.jobs) text += job_text(job, totals.jobs.size() > 1, all);
    return text;
}

}  // namespace weft::inspect
