// Which workers of pools are slow. Their tasks differ, and a master waits for quick workers as for slow ones, so
// neither one long visit nor the blame tells that.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "analysis/causes/pools/phases.hpp"
#include "analysis/causes/pools/sharing.hpp"
#include "analysis/causes/sites.hpp"

namespace weft::analysis {

// A site that is visited mostly in tasks.
struct TaskSite {
    double slow_share = 0;    // of its time, which other workers would not have needed
    bool has_stalls = false;  // single visits that are out of all proportion
};

struct Pools {
    bool is_in_tasks(SiteId id) const { return !sites.empty() && sites[id]; }

    std::vector<PoolPhase> phases;
    std::vector<std::optional<TaskSite>> sites;  // by site; empty if there are no phases
    std::set<SiteId> services;                   // what a master does for each task
    std::set<SiteId> own_tasks;                  // where a master seems to do tasks itself, which is no fault
    std::map<SiteId, double> late_starts;  // work that keeps a worker from its first task, and what others take for it
    std::vector<Sharing> sharing;          // by strand
    bool has_other_demand = false;
};

// In tasks, it leaves only stalls with an Activity::excess_ns.
Pools compare_workers(CallGraph& graph, const Sites& sites, std::vector<PoolPhase> phases);

}  // namespace weft::analysis
