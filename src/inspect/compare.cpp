#include "inspect/compare.hpp"

#include "inspect/describe.hpp"
#include "inspect/findings.hpp"
#include "inspect/json.hpp"
#include "inspect/table.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {
namespace {

using analysis::Comparison;

std::string signed_duration_text(Int128 ns) {
    return ns == 0 ? "-" : (ns < 0 ? "-" : "+") + duration_text(std::max(ns, -ns));
}

std::string verdict_text(const Comparison& comparison) {
    const Int128 before_ns = comparison.before.run_ns, after_ns = comparison.after.run_ns, ns = after_ns - before_ns;
    std::string text = fmt::format("The run takes {}, and took {}", duration_text(after_ns), duration_text(before_ns));
    if (const std::optional<double> share = analysis::share(std::max(ns, -ns), before_ns); share && ns != 0)
        text +=
            fmt::format(": {} or {:.1f}% {}", duration_text(std::max(ns, -ns)), 100 * *share, ns < 0 ? "less" : "more");
    text += ".\n";
    if (comparison.before.lacks_events) text += "The earlier trace has lost events, and lacks their time.\n";
    if (comparison.after.lacks_events) text += "The later trace has lost events, and lacks their time.\n";
    return text;
}

std::string runs_table(const Comparison& comparison) {
    if (comparison.before.ranks == 0) return "";
    std::vector<Row> rows{{"", "Ranks", "Parallel efficiency", "Messages", "Bytes"}};
    for (const Comparison::Run* run : {&comparison.before, &comparison.after}) {
        rows.push_back({run == &comparison.before ? "Before" : "After", grouped(run->ranks),
                        run->parallel_efficiency ? fmt::format("{:.1f}%", 100 * *run->parallel_efficiency) : "-",
                        grouped(run->messages), size_text(run->bytes)});
    }
    return table_text("<>>>>", std::move(rows), true);
}

std::string changes_table(const Comparison& comparison, bool all) {
    const Int128 least_ns = std::max(comparison.before.run_ns, comparison.after.run_ns) / 1000;
    std::vector<Row> rows{
        {"Change", "Before", "After", comparison.before.ranks != 0 ? "Of the mean rank" : "Of the mean thread"}};
    for (const Comparison::Change& change : comparison.changes) {
        if (!all && std::max(change.ns(), -change.ns()) <= least_ns) break;
        rows.push_back({signed_duration_text(change.ns()), duration_text(change.before_ns),
                        duration_text(change.after_ns),
                        (change.is_waiting ? "waiting in " : "") + short_place(change.place)});
    }
    const std::size_t unlisted = comparison.changes.size() + 1 - rows.size();
    if (comparison.changes.empty()) return "Neither trace has spans, so there is no more to compare.\n";
    if (rows.size() == 1) return "\nNo place has changed by a thousandth of the run.\n";
    return table_text(">>><", std::move(rows), all, unlisted);
}

Json describe_run(const Comparison::Run& run) {
    const auto of_job = [&](std::uint64_t value) { return run.ranks != 0 ? Json(value) : Json{}; };
    return {{"run_ns", integer(run.run_ns)},
            {"ranks", of_job(run.ranks)},
            {"parallel_efficiency", run.parallel_efficiency ? Json(*run.parallel_efficiency) : Json{}},
            {"messages", of_job(run.messages)},
            {"bytes", of_job(run.bytes)},
            {"lacks_events", run.lacks_events}};
}

}  // namespace

std::string comparison_text(const Comparison& comparison, bool all) {
    return verdict_text(comparison) + runs_table(comparison) + changes_table(comparison, all);
}

std::string comparison_json(const Comparison& comparison) {
    Json changes = Json::array();
    for (const Comparison::Change& change : comparison.changes) {
        changes.push_back({{"place", change.place},
                           {"is_waiting", change.is_waiting},
                           {"before_ns", integer(change.before_ns)},
                           {"after_ns", integer(change.after_ns)},
                           {"change_ns", integer(change.ns())}});
    }
    return json_text({{"before", describe_run(comparison.before)},
                      {"after", describe_run(comparison.after)},
                      {"change_ns", integer(comparison.after.run_ns - comparison.before.run_ns)},
                      {"changes", std::move(changes)}});
}

}  // namespace weft::inspect
