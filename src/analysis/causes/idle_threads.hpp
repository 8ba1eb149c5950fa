// What an MPI job would save if the threads of each rank shared a parallel region evenly.
#pragma once

#include "analysis/causes/diagnosis.hpp"
#include "analysis/causes/sites.hpp"

namespace weft::analysis {

// One for each of the regions with the most idle time that would save `least_saving_ns`.
std::vector<Delay> find_uneven_regions(CallGraph& graph, const Sites& sites, const CallPaths& paths,
                                       std::span<const IdleThreads> idle, Ns least_saving_ns,
                                       LargeArray<double>& scratch);

}  // namespace weft::analysis
