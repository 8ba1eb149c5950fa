// Tells the recorder of the C library's calls on files.
#pragma once

namespace weft::mpi {

// stdio reads and writes through tables of its own, and not through the functions that programs call.
void wrap_standard_streams();

// Has the totals of all files recorded, since the process is about to become another program. Async-signal-safe.
void forget_all_descriptors();

}  // namespace weft::mpi
