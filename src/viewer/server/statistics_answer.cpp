#include <map>

#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::size_t most_table_rows = 500, most_waits = 20;
constexpr std::int64_t most_matrix_side = 128;

std::string describe_span(const analysis::SpanTotals& span) {
    const bool has_calls = span.times.calls != 0;
    return fmt::format(
        R"({{"name":{},"kind":"{}","color":{},"calls":{},"incomplete":{},"inclusive":{},"exclusive":{},"median":{},)"
        R"("longest":{},"imbalance":{},"mostOn":{}}})",
        json::text(span.name.text), to_string(span.name.kind), color_of(span.name.text), span.times.calls,
        span.incomplete, json::exact(span.times.inclusive_ns), json::exact(span.times.exclusive_ns),
        has_calls ? json::exact(span.durations.percentile(50)) : "null",
        has_calls ? json::exact(span.durations.most()) : "null",
        span.balance.imbalance ? fmt::format("{}", *span.balance.imbalance) : "null", json::text(span.balance.most_on));
}

std::string describe_name(const analysis::NameCount& name) {
    return fmt::format(R"({{"name":{},"color":{},"events":{}}})", json::text(name.name), color_of(name.name),
                       name.events);
}

std::string describe_wait(const analysis::WaitTotals& wait) {
    return fmt::format(R"({{"cause":{},"call":{},"count":{},"time":{},"longestBegin":{},"longestEnd":{}}})", wait.cause,
                       json::text(wait.call), wait.count, json::exact(wait.ns), json::exact(wait.longest.low),
                       json::exact(wait.longest.high));
}

// Where there are many ranks, a row or column of the matrix stands for several.
std::string describe_job(const analysis::JobTotals& job) {
    const std::int64_t last_rank = job.last_rank();
    const std::int64_t group = last_rank / most_matrix_side + 1;
    std::map<std::pair<std::int64_t, std::int64_t>, analysis::Traffic> cells;
    for (const analysis::Traffic& pair : job.traffic) {
        analysis::Traffic& cell = cells[{pair.from / group, pair.to / group}];
        cell.messages += pair.messages;
        cell.bytes += pair.bytes;
    }
    const auto describe_cell = [](const auto& cell) {
        return fmt::format(R"({{"from":{},"to":{},"messages":{},"bytes":"{}"}})", cell.first.first, cell.first.second,
                           cell.second.messages, cell.second.bytes);
    };
    return fmt::format(R"({{"trace":{},"ranks":{},"group":{},"messages":{},"bytes":"{}","cells":{},"waits":{}}})",
                       json::text(job.origin_name), last_rank + 1, group, job.messages, job.bytes,
                       json::array(cells, describe_cell), json::array(job.waits, describe_wait, most_waits));
}

}  // namespace

std::string answer_statistics(Session& session, const Query& query) {
    std::string answer;
    const auto describe = [&](const analysis::Totals& totals) {
        std::vector<const analysis::SpanTotals*> spans;
        for (const analysis::SpanTotals& span : totals.spans) spans.push_back(&span);
        std::ranges::stable_sort(spans, std::greater{}, [](const auto* span) { return span->times.inclusive_ns; });
        answer = fmt::format(
            R"({{"events":{},"discarded":"{}","spanNames":{},"eventNames":{},"spans":{},"names":{},"jobs":{}}})",
            totals.events, totals.discarded_events, spans.size(), totals.by_name.size(),
            json::array(
                spans, [](const auto* span) { return describe_span(*span); }, most_table_rows),
            json::array(totals.by_name, describe_name, most_table_rows), json::array(totals.jobs, describe_job));
    };
    session.add_up(query.has("begin") ? std::optional{query.range()} : std::nullopt, query.text("where"), describe);
    return answer;
}

}  // namespace weft::viewer
