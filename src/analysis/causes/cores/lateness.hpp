// Tells ranks that are slow from those that are late only because they wait for a core.
#pragma once

#include "analysis/causes/delays.hpp"

namespace weft::analysis {

// With more ranks than cores, whoever has just lost its core seems slow. That is no fault of the code, unless the work
// takes longer even without that time.
bool is_only_short_of_cores(const CallGraph& graph, const Sites& sites, const CrowdedHosts& hosts,
                            const SlowPlace& slow, Ns least_saving_ns);

// Where some threads of the place are slow even with a core, leaves out those that are not.
void drop_threads_short_of_cores(const CallGraph& graph, const Sites& sites, SlowPlace& slow);

}  // namespace weft::analysis
