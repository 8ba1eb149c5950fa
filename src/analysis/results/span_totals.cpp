#include "analysis/results/span_totals.hpp"

#include <algorithm>

namespace weft::analysis {
namespace {

template <typename Item>
Item& grown_to(std::vector<Item>& items, std::size_t index) {
    if (index >= items.size()) [[unlikely]]
        items.resize(index + 1);
    return items[index];
}

}  // namespace

// The time of a recursive call waits with the call around it, and counts only if that one is never completed.
void SpanAdder::add(const Span& span) {
    Cell& cell = grown_to(cells_, span.path_cell);
    if (!cell.track) [[unlikely]]
        cell = {.name = span.name, .path = span.path, .name_cell = span.name_cell, .track = span.track};
    const std::uint64_t call = pair_key(span.name_cell, span.recursion);
    Int128 waiting_ns = 0;
    if (const auto found = recursive_ns_.empty() ? recursive_ns_.end() : recursive_ns_.find(call);
        found != recursive_ns_.end()) {
        waiting_ns = found->second;
        recursive_ns_.erase(found);
    }
    const SpanTimes times = span.has_time()
                                ? SpanTimes{span.is_call() ? 1U : 0U, span.duration_ns(), span.exclusive_ns(), true}
                                : SpanTimes{};
    cell.times.add(times);
    (span.recursion != 0 ? recursive_ns_[call - 1] : cell.unrepeated_ns) +=
        span.has_time() ? times.inclusive_ns : waiting_ns;

    Name& name = grown_to(by_name_, span.name);
    if (span.is_call()) name.durations.add(span.whole_ns);
    if (span.begins_in_range && !span.is_call()) ++name.incomplete;
}

void SpanSums::add(SpanAdder& adder, const Timeline& timeline) {
    const SpanNames& names = timeline.names();
    std::vector<Name*> homes(adder.by_name_.size());
    std::vector<std::optional<std::size_t>> share_indexes;  // by name cell
    for (const SpanAdder::Cell& cell : adder.cells_) {
        if (!cell.track) continue;
        Name*& home = homes[cell.name];
        if (home == nullptr) {
            const SpanName& name = names[cell.name];
            home = &names_[{name.kind, name.text}];
            home->totals.name = name;
            home->totals.incomplete += adder.by_name_[cell.name].incomplete;
            home->totals.durations.add(std::exchange(adder.by_name_[cell.name].durations, {}));
        }
        SpanTimes times = cell.times;
        times.inclusive_ns = cell.unrepeated_ns;
        home->totals.times.add(times);
        const Track& track = timeline.threads().track(*cell.track);
        if (track.kind == Track::Kind::overlap) continue;
        std::optional<std::size_t>& index = grown_to(share_indexes, cell.name_cell);
        if (!index) {
            index = home->shares.size();
            home->shares.push_back({&track, {}});
        }
        home->shares[*index].times.add(times);
    }

    has_all_paths_ &= names.has_all_paths();
    if (!has_all_paths_) return;
    std::vector<std::size_t> nodes;  // by path
    for (const auto& [parent, name] : names.paths()) {
        Node& above = nodes_[parent != Path::none ? nodes[parent] : 0];
        nodes.push_back(above.children.try_emplace({names[name].kind, names[name].text}, nodes_.size()).first->second);
        if (nodes.back() == nodes_.size()) nodes_.emplace_back();
    }
    for (const SpanAdder::Cell& cell : adder.cells_) {
        if (cell.path != Path::none)
            nodes_[nodes[cell.path]].shares.push_back({&timeline.threads().track(*cell.track), cell.times});
    }
}

std::vector<SpanTotals> SpanSums::take_totals() {
    std::vector<SpanTotals> all;
    all.reserve(names_.size());
    for (auto& [key, name] : names_) {
        Balance& balance = all.emplace_back(std::move(name.totals)).balance = balance_of(name.shares);
        if (key.first == SpanKind::system_call || key.first == SpanKind::running)
            balance = {std::move(balance.by_owner)};
    }
    std::ranges::stable_sort(all, {}, [](const SpanTotals& totals) {
        return std::pair{totals.name.kind, -totals.times.inclusive_ns};
    });
    return all;
}

std::optional<std::vector<TreeNode>> SpanSums::tree() const {
    if (!has_all_paths_ || nodes_.size() - 1 > SpanNames::most_paths) return std::nullopt;
    return subtree(nodes_[0], 0);
}

// A path on which nothing is shown stays only if it leads to one on which something is.
std::vector<TreeNode> SpanSums::subtree(const Node& node, std::size_t depth) const {
    std::vector<std::pair<TreeNode, std::vector<TreeNode>>> branches;
    for (const auto& [key, index] : node.children) {
        const Node& child = nodes_[index];
        std::vector<TreeNode> below = subtree(child, depth + 1);
        if (child.shares.empty() && below.empty()) continue;
        const Balance balance = balance_of(child.shares);
        TreeNode top{.name = std::string{key.second},
                     .depth = depth,
                     .owners = balance.by_owner.size(),
                     .imbalance = key.first != SpanKind::system_call ? balance.imbalance : std::nullopt};
        for (const Share& share : child.shares) top.times.add(share.times);
        for (const TreeNode& lower : below) top.weight_ns += lower.depth == depth + 1 ? lower.weight_ns : 0;
        top.weight_ns = std::max(top.weight_ns, top.times.inclusive_ns);
        branches.emplace_back(std::move(top), std::move(below));
    }
    std::ranges::stable_sort(branches, std::greater{}, [](const auto& branch) { return branch.first.weight_ns; });
    std::vector<TreeNode> all;
    for (auto& [top, below] : branches) {
        all.push_back(std::move(top));
        std::ranges::move(below, std::back_inserter(all));
    }
    return all;
}

}  // namespace weft::analysis
