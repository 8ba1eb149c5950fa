// Groups the sites that are to blame into delays that one change of the program would mend, and tries each change.
#pragma once

#include "analysis/causes/blame.hpp"
#include "analysis/causes/cores/crowded_hosts.hpp"
#include "analysis/causes/pools/workers.hpp"
#include "analysis/causes/replay.hpp"

namespace weft::analysis {

struct SlowSite {
    SiteId id = 0;
    Cut cut;
    double ns = 0, excess_ns = 0;  // in the selected range
};

// A place, or all work of some threads, and the sites in which it is slow.
struct SlowPlace {
    double excess_ns() const;

    // The usual place, and its variants that are visited more than once. None if it is all work.
    std::vector<PlaceId> named_places;
    std::vector<SlowSite> sites;
    double caused_ns = 0, mendable_ns = 0;
    double visit_excess_ns = 0;  // of a visit that causes waits
};

struct FoundDelay {
    std::vector<SlowPlace> places;  // several if each hides what mending the others would save
    Ns saving_ns = 0;
    bool is_lower_bound = false;  // work would change hands in a way that the replay cannot follow
    Ns even_saving_ns = 0;        // of spreading the work instead, where half the ranks or more are slow
};

// Those that would or may save at least `least_saving_ns`, the largest saving first. `critical_ns` is by site.
std::vector<FoundDelay> find_delays(CallGraph& graph, const Sites& sites, const Pools& pools, CrowdedHosts& hosts,
                                    const Blame& blame, const std::vector<double>& critical_ns, Ns least_saving_ns,
                                    LargeArray<double>& scratch);

}  // namespace weft::analysis
