#include <map>

#include "inspect/stats.hpp"
#include "viewer/server/answers.hpp"
#include "viewer/server/findings.hpp"
#include "viewer/server/json.hpp"

namespace weft::viewer {
namespace {

constexpr std::size_t most_table_rows = 500, most_waits = 20, most_tree_nodes = 3000;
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

// The heaviest nodes, each before those below it. A node is never lighter than one below it.
std::string describe_tree(const analysis::Totals& totals) {
    std::vector<Int128> weights;
    weights.reserve(totals.tree.size());
    for (const analysis::TreeNode& node : totals.tree) weights.push_back(node.weight_ns);
    std::ranges::sort(weights, std::greater{});
    const Int128 too_light_ns = weights.size() > most_tree_nodes ? weights[most_tree_nodes] : -1;
    std::map<std::string_view, std::string> sources;
    for (const analysis::FunctionTotals& function : totals.program.functions) {
        if (!function.file.empty())
            sources.try_emplace(function.name, fmt::format("{}:{}", function.file, function.line));
    }
    std::vector<std::string> nodes;
    for (const analysis::TreeNode& node : totals.tree) {
        if (node.weight_ns <= too_light_ns) continue;
        const auto source = sources.find(node.name);
        const std::string spread = node.extent && node.owners > 1
                                       ? fmt::format(R"({{"least":"{}","mean":"{}","most":"{}"}})",
                                                     node.extent->least_ns, node.extent->mean_ns, node.extent->most_ns)
                                       : "null";
        nodes.push_back(fmt::format(
            R"({{"name":{},"color":{},"depth":{},"calls":{},"inclusive":"{}","exclusive":"{}","weight":"{}",)"
            R"("owners":{},"spread":{},"source":{}}})",
            json::text(node.name), color_of(node.name), node.depth,
            node.is_frame ? "null" : std::to_string(node.times.calls), node.times.inclusive_ns, node.times.exclusive_ns,
            node.weight_ns, node.owners, spread, json::text(source != sources.end() ? source->second : "")));
    }
    return fmt::format(R"("tree":[{}],"nodesLeftOut":{})", fmt::join(nodes, ","), totals.tree.size() - nodes.size());
}

// The totals are cut to what a page can show, and go in the form of `weft stats --json`.
std::string describe(Session& session, analysis::Totals totals) {
    const std::string tree = describe_tree(totals);
    std::vector<std::string> jobs;
    std::string findings;
    {
        const auto turn = session.take_turn();
        const reader::Catalog& catalog = catalog_of(session.reader());
        findings = describe_findings(totals, session.index(), catalog);
        for (analysis::JobTotals& job : totals.jobs) {
            const std::size_t waits_left_out = cut(job.waits, most_waits);
            jobs.push_back(fmt::format(R"({{"matrix":{},"waitsLeftOut":{},"unmatchedLeftOut":{},"longestWaits":{}}})",
                                       fit_matrix(job), waits_left_out, cut(job.unmatched, most_waits),
                                       describe_wait_lanes(job, session.index(), catalog)));
        }
    }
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

    std::vector<std::string> span_colors, name_colors;
    for (analysis::SpanTotals& span : totals.spans) span_colors.push_back(take_color(span.name.text));
    for (analysis::NameCount& name : totals.by_name) name_colors.push_back(take_color(name.name));
    for (analysis::TreeNode& node : totals.tree) node.name = json::shortened(node.name);
    return fmt::format(
        R"({{"namesLeftOut":{},"spanColors":[{}],"nameColors":[{}],"jobs":[{}],"findings":{},{},"stats":{}}})",
        names_left_out, fmt::join(span_colors, ","), fmt::join(name_colors, ","), fmt::join(jobs, ","), findings, tree,
        inspect::stats_json(totals));
}

}  // namespace

std::string answer_statistics(Session& session, const Query& query) {
    return session.add_up(query.has("begin") ? std::optional{query.range()} : std::nullopt, query.text("where"),
                          query.has("spans") ? Session::Part::spans : Session::Part::all, query.text("asker"),
                          [&](analysis::Totals totals) { return describe(session, std::move(totals)); });
}

}  // namespace weft::viewer
