// Finds the function in which a slow place has its excess. Times are measured only between MPI calls, and samples are
// too few to stand for single visits. So they only name a cause, and never decide what it is.
#pragma once

#include "analysis/causes/delays.hpp"
#include "analysis/code/call_paths.hpp"

namespace weft::analysis {

// The innermost function that has most of the excess, at the line that has most of that. None if the samples do not
// show one beyond chance, as when the thread sleeps.
FrameId find_slow_function(const CallGraph& graph, const Sites& sites, const CallPaths& paths, const SlowPlace& slow);

// The innermost function that has most of the time of these sites, which is `ns`. None if there is no such function.
FrameId find_main_function(const CallGraph& graph, const CallPaths& paths, std::span<const SiteId> sites, double ns);

}  // namespace weft::analysis
