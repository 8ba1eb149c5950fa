// Follows each wait back in time, through any chain of other waits, to the work that has caused it.
#pragma once

#include "analysis/causes/excess.hpp"
#include "analysis/causes/waits.hpp"

namespace weft::analysis {

struct Blame {
    std::vector<SiteBlame> by_site;
    double lacking_ns = 0;  // whose cause is not in the trace
};

// Only the selected parts of waits give blame. The excess that is marked in the activities does not depend on the
// selection. `scratch` has a zero for each call.
Blame find_blame(CallGraph& graph, const Waits& waits, const Sites& sites, LargeArray<double>& scratch);

}  // namespace weft::analysis
