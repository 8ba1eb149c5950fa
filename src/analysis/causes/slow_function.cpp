#include "analysis/causes/slow_function.hpp"

#include <cmath>
#include <map>
#include <set>

namespace weft::analysis {
namespace {

// A function in the call tree of a place.
struct Node {
    double slow_ns = 0, usual_ns = 0;  // the second is what the other threads would take for as many visits
    double variance = 0;
    std::map<NameId, std::size_t> children;
    std::map<FrameId, double> excess_by_line;
};

// How much each site's samples count: 1 for a slow one, and a negative weight for those that it is compared with.
std::map<SiteId, double> find_weights(const CallGraph& graph, const Sites& sites, const SlowPlace& slow) {
    std::map<SiteId, double> weights;
    std::map<PlaceId, double> slow_visits, other_visits;
    for (const SlowSite& site : slow.sites) {
        weights[site.id] = 1;
        slow_visits[graph.sites[site.id].place] += static_cast<double>(sites.times[site.id].visits);
    }
    std::vector<SiteId> others;
    for (SiteId id = 0; id < graph.sites.size(); ++id) {
        if (!slow_visits.contains(graph.sites[id].place) || weights.contains(id)) continue;
        others.push_back(id);
        other_visits[graph.sites[id].place] += static_cast<double>(sites.times[id].visits);
    }
    for (const SiteId id : others) {
        const PlaceId place = graph.sites[id].place;
        if (other_visits[place] > 0) weights[id] = -slow_visits[place] / other_visits[place];
    }
    return weights;
}

std::vector<Node> build_tree(const CallGraph& graph, const CallPaths& paths, const std::map<SiteId, double>& weights) {
    std::vector<Node> nodes(1);
    std::map<std::uint64_t, SampleSum> sums;  // in order, so that the rounding is always the same
    for (const auto& entry : graph.samples) {
        if (weights.contains(static_cast<SiteId>(entry.first >> 32))) sums.insert(entry);
    }
    for (const auto& [key, sum] : sums) {
        const double weight = weights.at(static_cast<SiteId>(key >> 32)), ns = sum.ns;
        const double variance = weight * weight * sum.sum_of_squares;
        const auto add_to = [&](Node& node) {
            (weight > 0 ? node.slow_ns : node.usual_ns) += std::abs(weight) * ns;
            node.variance += variance;
        };
        std::size_t index = 0;
        add_to(nodes[0]);
        for (const FrameId frame : paths.stack_of(static_cast<FrameId>(key))) {
            index = nodes[index].children.try_emplace(paths[frame].function, nodes.size()).first->second;
            if (index == nodes.size()) nodes.emplace_back();
            add_to(nodes[index]);
            nodes[index].excess_by_line[frame] += weight * ns;
        }
    }
    return nodes;
}

// Goes down while one child has at least `least_ns` by that measure, and more than chance would give it.
FrameId descend(const std::vector<Node>& nodes, const CallPaths& paths, double least_ns, const auto& measure) {
    FrameId found = no_frame;
    for (const Node* node = nodes.data(); !node->children.empty();) {
        const auto child = std::ranges::max_element(node->children, {},
                                                    [&](const auto& entry) { return measure(nodes[entry.second]); });
        node = &nodes[child->second];
        if (measure(*node) < std::max(least_ns, 2.5 * std::sqrt(node->variance))) break;
        const FrameId caller = std::exchange(
            found,
            std::ranges::max_element(node->excess_by_line, {}, [](const auto& entry) { return entry.second; })->first);
        // The inside of a library that has no lines is not the user's to mend.
        if (paths[caller].has_line() && !paths[found].has_line()) break;
    }
    return found;
}

}  // namespace

FrameId find_main_function(const CallGraph& graph, const CallPaths& paths, std::span<const SiteId> sites, double ns) {
    std::map<SiteId, double> weights;
    for (const SiteId site : sites) weights[site] = 1;
    return descend(build_tree(graph, paths, weights), paths, 0.6 * ns, [](const Node& node) { return node.slow_ns; });
}

FrameId find_slow_function(const CallGraph& graph, const Sites& sites, const CallPaths& paths, const SlowPlace& slow) {
    if (graph.samples.empty()) return no_frame;
    const std::map<SiteId, double> weights = find_weights(graph, sites, slow);
    const std::vector<Node> nodes = build_tree(graph, paths, weights);
    double whole_ns = 0, ready_ns = 0;
    for (const SlowSite& site : slow.sites) {
        whole_ns += site.ns;
        ready_ns += graph.sites[site.id].ready_ns;
    }
    // The excess, as far as the threads had a core.
    const double wanted_ns = slow.excess_ns() * std::clamp(1 - ready_ns / std::max(whole_ns, 1.0), 0.1, 1.0);
    // Where nobody else runs the place, a function surely has the excess that all others together are too short for.
    const bool is_compared = std::ranges::any_of(weights, [](const auto& entry) { return entry.second < 0; });
    const auto excess_of = [&](const Node& node) {
        return is_compared ? node.slow_ns - node.usual_ns
                           : std::min(wanted_ns, nodes[0].slow_ns) - (nodes[0].slow_ns - node.slow_ns);
    };
    return descend(nodes, paths, std::max(0.6 * excess_of(nodes[0]), 0.4 * wanted_ns), excess_of);
}

}  // namespace weft::analysis
