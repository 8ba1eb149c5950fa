// A master waits for quick workers as for slow ones, and which worker ends a pool is chance. Such waits are for the
// workers as a whole, and so go to those that hold the rest up.
#pragma once

#include "analysis/causes/blame.hpp"
#include "analysis/causes/pools/workers.hpp"

namespace weft::analysis {

// Who is slow does not depend on the selection, so the blame of ranges still adds up.
void move_blame_to_slow_workers(const CallGraph& graph, const Sites& sites, const Pools& pools, Blame& blame);

}  // namespace weft::analysis
