#include "inspect/compare.hpp"
#include "inspect/findings.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {

std::string answer_comparison(Session& before, Session& after) {
    constexpr std::size_t most_changes = 200;
    const analysis::Totals earlier = before.totals();
    const analysis::Comparison comparison = analysis::compare(earlier, after.totals());
    // The report starts with its verdict, and a blank line comes before each table.
    const std::string report = inspect::comparison_text(comparison, false);
    std::string verdict = report.substr(0, std::min(report.find("\n\n"), report.size() - 1));
    std::ranges::replace(verdict, '\n', ' ');

    std::vector<analysis::Comparison::Change> changes = comparison.changes;
    std::erase_if(changes, [](const analysis::Comparison::Change& change) { return change.ns() == 0; });
    const auto describe_change = [](const analysis::Comparison::Change& change) {
        return fmt::format(R"({{"place":{},"before":"{}","after":"{}"}})",
                           json::text((change.is_waiting ? "waiting in " : "") + inspect::short_place(change.place)),
                           change.before_ns, change.after_ns);
    };
    return fmt::format(R"({{"verdict":{},"changes":{},"changesLeftOut":{}}})", json::text(verdict),
                       json::array(changes, describe_change, most_changes),
                       changes.size() - std::min(changes.size(), most_changes));
}

}  // namespace weft::viewer
