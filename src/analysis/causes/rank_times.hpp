// Where the time of each rank goes.
#pragma once

#include "analysis/causes/call_graph.hpp"

namespace weft::analysis {

struct RankTimes {
    std::int32_t number = 0;
    // From the return of MPI_Init until the last rank calls MPI_Finalize, less what is lost or was not recorded.
    // Without one of those, the first or last call is the bound.
    Int128 run_ns = 0;
    Int128 unknown_ns = 0;  // what is lost or was not recorded
    Int128 mpi_ns = 0;      // of the run, while any of its threads is in a call, other than a listener
    // The calls' time without their waits.
    Int128 transfer_ns = 0, input_output_ns = 0, polling_ns = 0, unexplained_ns = 0;
    Int128 ready_ns = 0;   // in which its first thread could have run, and had no core
    Int128 caused_ns = 0;  // what has been waited because of this rank
};

struct PlaceTotals {
    double busy_ns = 0, waiting_ns = 0;
};

struct JobTimes {
    // Each by the first strand of a rank, and in the selected range.
    std::vector<RankTimes> selected, of_all_calls;
    std::vector<PlaceTotals> by_place;  // of the first strands of all ranks, so that it adds up to their run
    std::vector<bool> is_listed;        // it has a call in a selected stream
};

// Takes the waits.
JobTimes measure_ranks(CallGraph& graph);

}  // namespace weft::analysis
