#include <map>

#include "inspect/stats.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::size_t most_table_rows = 500, most_waits = 20;
constexpr std::int64_t most_matrix_side = 128;

// Returns how many it has taken off.
template <typename Item>
std::size_t cut(std::vector<Item>& items, std::size_t most) {
    const std::size_t excess = items.size() - std::min(items.size(), most);
    items.erase(items.end() - static_cast<std::ptrdiff_t>(excess), items.end());
    return excess;
}

// Shortens the name, and returns the colour that it has on the timeline.
std::string take_color(std::string& name) {
    const Color color = color_of(name);
    name = json::shortened(name);
    return std::to_string(color);
}

// Where there are many ranks, a row or column of the matrix stands for several, and goes by the first of them.
std::string fit_matrix(analysis::JobTotals& job) {
    const std::int64_t last_rank = job.last_rank(), group = last_rank / most_matrix_side + 1;
    std::map<std::pair<std::int64_t, std::int64_t>, analysis::Traffic> cells;
    for (analysis::Traffic pair : job.traffic) {
        pair.from -= static_cast<std::int32_t>(pair.from % group);
        pair.to -= static_cast<std::int32_t>(pair.to % group);
        const auto [cell, is_new] = cells.try_emplace({pair.from, pair.to}, pair);
        if (is_new) continue;
        cell->second.messages += pair.messages;
        cell->second.bytes += pair.bytes;
    }
    job.traffic.clear();
    for (const auto& [ranks, cell] : cells) job.traffic.push_back(cell);
    return fmt::format(R"({{"ranks":{},"group":{}}})", last_rank + 1, group);
}

// The totals are cut to what a page can show, and go in the form of `weft stats --json`.
std::string describe(analysis::Totals totals) {
    std::ranges::stable_sort(totals.spans, std::greater{}, [](const auto& span) { return span.times.inclusive_ns; });
    const std::size_t names_left_out = cut(totals.spans, most_table_rows) + cut(totals.by_name, most_table_rows);
    cut(totals.by_stream, most_table_rows);
    cut(totals.tree, most_table_rows);
    cut(totals.program.functions, most_table_rows);
    cut(totals.program.files, most_table_rows);
    cut(totals.program.processes, most_table_rows);
    cut(totals.threads, most_table_rows);
    cut(totals.processes, most_table_rows);
    cut(totals.counters, most_table_rows);
    cut(totals.flows, most_table_rows);

    std::vector<std::string> span_colors, name_colors, matrices;
    for (analysis::SpanTotals& span : totals.spans) span_colors.push_back(take_color(span.name.text));
    for (analysis::NameCount& name : totals.by_name) name_colors.push_back(take_color(name.name));
    for (analysis::TreeNode& node : totals.tree) node.name = json::shortened(node.name);
    for (analysis::JobTotals& job : totals.jobs) {
        matrices.push_back(fit_matrix(job));
        cut(job.waits, most_waits);
    }
    return fmt::format(R"({{"namesLeftOut":{},"spanColors":[{}],"nameColors":[{}],"matrices":[{}],"stats":{}}})",
                       names_left_out, fmt::join(span_colors, ","), fmt::join(name_colors, ","),
                       fmt::join(matrices, ","), inspect::stats_json(totals));
}

}  // namespace

std::string answer_statistics(Session& session, const Query& query) {
    std::string answer;
    session.add_up(query.has("begin") ? std::optional{query.range()} : std::nullopt, query.text("where"),
                   [&](analysis::Totals totals) { answer = describe(std::move(totals)); });
    return answer;
}

}  // namespace weft::viewer
