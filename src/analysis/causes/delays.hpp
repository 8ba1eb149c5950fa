// Groups the sites that are to blame into delays that one change of the program would mend, and tries each change.
#pragma once

#include "analysis/causes/blame.hpp"
#include "analysis/causes/replay.hpp"

namespace weft::analysis {

// A place, and the threads on which it is slow.
struct SlowPlace {
    std::vector<PlaceId> named_places;  // the usual one, and its variants that are visited more than once
    std::vector<std::pair<SiteId, Cut>> sites;
    double caused_ns = 0, mendable_ns = 0;
    double visit_excess_ns = 0;    // of a visit that causes waits
    double ns = 0, excess_ns = 0;  // of all those sites in the selected range
};

struct FoundDelay {
    std::vector<SlowPlace> places;  // several if each hides what mending the others would save
    Ns saving_ns = 0;
};

// Those that would save at least `least_saving_ns`, the largest saving first.
std::vector<FoundDelay> find_delays(CallGraph& graph, const Sites& sites, const Blame& blame, Ns least_saving_ns,
                                    LargeArray<double>& scratch);

}  // namespace weft::analysis
