// Whether the ranks may talk to each other behind the program's back.
//
// That is safe only if every one of them is traced: any other would never answer, or would take the messages for the
// program's. So they find out without MPI. Each leaves a file in the trace's folder, rank 0 counts those, and all
// follow one verdict. Whoever runs out of patience may propose one too, and the first to be proposed stands.
#pragma once

#include <weft/rank.h>

#include <string>

namespace weft::mpi {

struct RollCall {
    bool measures_clocks = false;  // all ranks are there, and have more than one clock; the same for all
    std::string complaint;         // for the user, in one rank
};

RollCall call_roll(const std::string& trace_folder, const weft_rank& self, int rank, int rank_count);

}  // namespace weft::mpi
