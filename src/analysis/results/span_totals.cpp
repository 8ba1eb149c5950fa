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

constexpr SpanTimes no_times;

}  // namespace

SpanAdder::Sums& SpanAdder::sums_of(Cell& cell) {
    if (cell.sums != none) [[likely]]
        return sums_[cell.sums];
    cell.sums = static_cast<std::uint32_t>(sums_.size());
    return sums_.push_back({});
}

// The time of a recursive call is set aside, and counts only if the enclosing call of the same name is never completed.
void SpanAdder::add(const Span& span) {
    Cell& cell = cells_.grown_to(span.path_cell);
    if (cell.track == none) [[unlikely]]
        cell = {.name = span.name, .path = span.path, .name_cell = span.name_cell, .track = span.track};
    const std::uint64_t call = pair_key(span.name_cell, span.recursion);
    Int128 waiting_ns = 0;
    if (const auto found = recursive_ns_.empty() ? recursive_ns_.end() : recursive_ns_.find(call);
        found != recursive_ns_.end()) {
        waiting_ns = found->second;
        recursive_ns_.erase(found);
    }
    const bool has_failed = span.error != 0 && span.is_call();
    if (has_failed) ++errors_[pair_key(span.name, span.error)];
    if (span.has_time())
        sums_of(cell).times.add(
            {span.duration_ns(), span.exclusive_ns(), span.is_call() ? 1U : 0U, true, has_failed ? 1U : 0U});
    if (const Int128 ns = span.has_time() ? span.duration_ns() : waiting_ns; ns != 0)
        (span.recursion != 0 ? recursive_ns_[call - 1] : sums_of(cell).unrepeated_ns) += ns;

    Name& name = grown_to(by_name_, span.name);
    if (span.is_call()) name.durations.add(span.whole_ns);
    if (span.is_call() && has_worst_cases(span.kind)) name.worst.add(span.whole_ns, span.begin_ns, span.track);
    if (span.begins_in_range && !span.is_call()) ++name.incomplete;
}

void SpanSums::add(SpanAdder& adder, const Timeline& timeline) {
    const SpanNames& names = timeline.names();
    std::vector<Name*> homes(adder.by_name_.size());
    // By name cell, the index of its share and that of the share's times. Many never get any.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> indexes(adder.cells_.size(),
                                                                 {SpanAdder::none, SpanAdder::none});
    for (std::size_t number = 0; number < adder.cells_.size(); ++number) {
        const SpanAdder::Cell& cell = adder.cells_[number];
        if (cell.track == SpanAdder::none) continue;
        Name*& home = homes[cell.name];
        if (home == nullptr) {
            const SpanName& name = names[cell.name];
            home = &names_[{name.kind, name.text}];
            home->totals.name = name;
            home->totals.incomplete += adder.by_name_[cell.name].incomplete;
            home->totals.durations.add(std::exchange(adder.by_name_[cell.name].durations, {}));
            home->totals.worst = adder.by_name_[cell.name].worst.list(
                [&](TrackId track) { return timeline.threads().track(track).owner; });
        }
        SpanTimes times;
        if (cell.sums != SpanAdder::none) {
            times = adder.sums_[cell.sums].times;
            times.inclusive_ns = adder.sums_[cell.sums].unrepeated_ns;
        }
        home->totals.times.add(times);
        if (timeline.threads().unnamed_track(cell.track).kind == Track::Kind::overlap) continue;
        auto& [share, own_times] = indexes[cell.name_cell];
        if (share == SpanAdder::none) {
            share = static_cast<std::uint32_t>(home->shares.size());
            home->shares.push_back({&timeline.threads(), &no_times, cell.track});
        }
        if (cell.sums == SpanAdder::none) continue;
        if (own_times == SpanAdder::none) {
            own_times = static_cast<std::uint32_t>(name_times_.size());
            home->shares[share].times = &name_times_.push_back({});
        }
        name_times_[own_times].add(times);
    }

    for (const auto& [key, count] : adder.errors_)
        homes[key >> 32]->totals.errors[static_cast<std::uint16_t>(key)] += count;

    has_all_paths_ &= names.has_all_paths();
    if (!has_all_paths_) return;
    std::vector<std::size_t> nodes;  // by path
    for (const auto& [parent, name, depth] : names.paths()) {
        Node& above = nodes_[parent != Path::none ? nodes[parent] : 0];
        nodes.push_back(above.children.try_emplace({names[name].kind, names[name].text}, nodes_.size()).first->second);
        if (nodes.back() == nodes_.size()) nodes_.emplace_back();
    }
    for (std::size_t number = 0; number < adder.cells_.size(); ++number) {
        const SpanAdder::Cell& cell = adder.cells_[number];
        if (cell.path == Path::none) continue;
        const SpanTimes& times = cell.sums != SpanAdder::none ? adder.sums_[cell.sums].times : no_times;
        nodes_[nodes[cell.path]].shares.push_back({&timeline.threads(), &times, cell.track});
    }
    add_frames(adder, timeline, nodes);
    add_components(adder, timeline);
}

void SpanSums::add_components(const SpanAdder& adder, const Timeline& timeline) {
    const SpanNames& names = timeline.names();
    std::vector<std::string_view> by_path;
    for (const Path& path : names.paths()) {
        const std::string_view own = names[path.name].component;
        by_path.push_back(own.empty() && path.parent != Path::none ? by_path[path.parent] : own);
    }
    if (std::ranges::all_of(by_path, &std::string_view::empty)) return;
    std::map<std::pair<std::string_view, TrackId>, SpanTimes> sums;
    for (std::size_t number = 0; number < adder.cells_.size(); ++number) {
        const SpanAdder::Cell& cell = adder.cells_[number];
        if (cell.path == Path::none || cell.sums == SpanAdder::none || by_path[cell.path].empty()) continue;
        const Int128 ns = adder.sums_[cell.sums].times.exclusive_ns;
        sums[{by_path[cell.path], cell.track}].add({ns, ns, 0, true});
    }
    for (const auto& [key, times] : sums)
        components_[key.first].push_back({&timeline.threads(), &name_times_.push_back(times), key.second});
}

std::vector<ComponentTotals> SpanSums::components(bool lists_owners) const {
    std::vector<ComponentTotals> all;
    if (!has_all_paths_) return all;
    for (const auto& [name, shares] : components_) {
        ComponentTotals& totals =
            all.emplace_back(ComponentTotals{std::string{name}, 0, balance_of(shares, lists_owners)});
        for (const Share& share : shares) totals.ns += share.times->inclusive_ns;
    }
    std::ranges::stable_sort(all, std::greater{},
                             [](const ComponentTotals& totals) { return totals.balance.extent->most_ns; });
    return all;
}

// A path's number is higher than that of its parent, so the last entry always has all that lies below it.
void SpanSums::add_frames(const SpanAdder& adder, const Timeline& timeline, const std::vector<std::size_t>& nodes) {
    struct Below {
        SpanTimes times{.has_time = true};
        Int128 sampled_ns = 0;
    };
    const std::vector<Path>& paths = timeline.names().paths();
    const auto is_frame = [&](PathId path) {
        return path != Path::none && timeline.names()[paths[path].name].kind == SpanKind::frame;
    };
    std::map<std::pair<TrackId, PathId>, Below> frames;
    for (const auto& [key, ns] : adder.sampled_ns_)
        frames[{static_cast<TrackId>(key >> 32), static_cast<PathId>(key)}] = {{ns, ns, 0, true}, ns};
    for (std::size_t number = 0; number < adder.cells_.size(); ++number) {
        const SpanAdder::Cell& cell = adder.cells_[number];
        if (cell.path != Path::none && cell.sums != SpanAdder::none && is_frame(paths[cell.path].parent))
            frames[{cell.track, paths[cell.path].parent}].times.inclusive_ns +=
                adder.sums_[cell.sums].times.inclusive_ns;
    }
    while (!frames.empty()) {
        const auto last = frames.extract(std::prev(frames.end()));
        const auto [track, path] = last.key();
        const Below& own = last.mapped();
        nodes_[nodes[path]].shares.push_back({&timeline.threads(), &name_times_.push_back(own.times), track});
        if (const PathId parent = paths[path].parent; is_frame(parent)) {
            Below& outer = frames[{track, parent}];
            outer.times.inclusive_ns += own.times.inclusive_ns;
            outer.sampled_ns += own.sampled_ns;
        } else if (parent != Path::none) {
            nodes_[nodes[parent]].sampled_ns += own.sampled_ns;
        }
    }
}

std::vector<SpanTotals> SpanSums::take_totals(bool lists_owners) {
    // Totals are too large to be moved about in a sort.
    using Ranked = std::pair<std::pair<SpanKind, Int128>, Name*>;
    std::vector<Ranked> order;
    order.reserve(names_.size());
    for (auto& [key, name] : names_) order.push_back({{key.first, -name.totals.times.inclusive_ns}, &name});
    std::ranges::stable_sort(order, {}, &Ranked::first);
    std::vector<SpanTotals> all;
    all.reserve(order.size());
    for (const auto& [key, name] : order) {
        Balance& balance = all.emplace_back(std::move(name->totals)).balance =
            balance_of(std::exchange(name->shares, {}), lists_owners);
        if (key.first == SpanKind::system_call || key.first == SpanKind::running) balance.withhold_imbalance();
    }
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
        const Balance balance = balance_of(child.shares, false);
        TreeNode top{.name = std::string{key.second},
                     .depth = depth,
                     .owners = balance.owners,
                     .imbalance = key.first != SpanKind::system_call ? balance.imbalance : std::nullopt,
                     .is_frame = key.first == SpanKind::frame,
                     .extent = balance.extent};
        for (const Share& share : child.shares) top.times.add(*share.times);
        top.times.exclusive_ns -= std::min(child.sampled_ns, top.times.exclusive_ns);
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
