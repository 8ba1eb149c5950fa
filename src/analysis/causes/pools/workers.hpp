// Which workers of pools are slow. Their tasks differ, and a master waits for quick workers as for slow ones, so
// neither one long visit nor the blame tells that.
#pragma once

#include <optional>

#include "analysis/causes/pools/phases.hpp"
#include "analysis/causes/sites.hpp"

namespace weft::analysis {

// A site that is visited mostly in tasks.
struct TaskSite {
    double slow_share = 0;    // of its time, which other workers would not have needed
    bool has_stalls = false;  // single visits that are out of all proportion
};

struct Pools {
    std::vector<PoolPhase> phases;
    std::vector<std::optional<TaskSite>> sites;  // by site; empty if there are no phases
};

// In tasks, it leaves only stalls with an Activity::excess_ns.
Pools compare_workers(CallGraph& graph, const Sites& sites, std::vector<PoolPhase> phases);

}  // namespace weft::analysis
