// Finds work that changes hands in ways that the replay cannot follow.
#pragma once

#include "analysis/causes/pools/phases.hpp"

namespace weft::analysis {

// A master that does tasks too, or a rank that is stolen from, gives work away between pieces of its own. Those pieces
// are not in the trace one by one.
struct Sharing {
    bool gives = false, takes = false;
};

// By strand. Takes the waits.
std::vector<Sharing> find_sharing(CallGraph& graph);

// Whether an idle rank answers some others far more often than the rest, and is the master of none of these phases.
// That is so where each task takes several ranks.
bool has_other_demand(CallGraph& graph, std::span<const PoolPhase> phases);

}  // namespace weft::analysis
