// Puts the calls of a job into the sequences in which they are analysed.
#pragma once

#include "analysis/causes/call_graph.hpp"

namespace weft::analysis {

// A trace does not show how the threads of a rank wait for each other. Threads that take turns at MPI are assumed to
// wait for each other, so their calls form one sequence, a strand. Each strand ends with a call of no duration, so that
// every real call has a next one.
void make_strands(CallGraph& graph);

}  // namespace weft::analysis
