// Runs the job again with less to do, keeping who needs whom, except where tasks are handed out on demand.
#pragma once

#include "analysis/causes/call_graph.hpp"

namespace weft::analysis {

// What is taken out of the visits to one site, as far as they lie in the selected range.
struct Cut {
    // The excess that was found in the visit, up to `most_found_ns`; or, if more, what the visit takes over `floor_ns`,
    // up to `most_ns`; or, if more, a `share` of the visit. What is left grows by the share `growth`, so the result may
    // be negative.
    double ns_of(const Activity& activity) const {
        const double found_ns = most_found_ns > 0 ? std::min<double>(activity.excess_ns, most_found_ns) : 0;
        const double ns =
            std::max({found_ns, std::clamp(activity.ns - std::max(floor_ns, 0.0), 0.0, most_ns), share * activity.ns});
        return ns - growth * (activity.ns - ns);
    }

    static constexpr double unlimited = 1e30;
    // It does not read the excess, which another thread may be marking.
    static constexpr Cut whole() { return {0, unlimited}; }

    double floor_ns = 0, most_ns = 0, most_found_ns = 0, share = 0, growth = 0;
};

struct Pools;

// How much sooner the job ends. `cuts` are by site, and `scratch` has an element for each call. Without
// `pools`, each task stays with its worker. `freed` is by call, and is taken out as well.
Ns replay(CallGraph& graph, const std::vector<Cut>& cuts, LargeArray<double>& scratch, const Pools* pools = nullptr,
          const LargeArray<Stalls>* freed = nullptr);

// The time that the longest chain of work and messages spends in the selected range, by site.
std::vector<double> critical_path(CallGraph& graph);

}  // namespace weft::analysis
