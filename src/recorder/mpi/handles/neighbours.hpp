// A rank's neighbours in the topology of a communicator.
#pragma once

#include "communicators.hpp"

namespace weft::mpi {

// Records them, and sets the communicator's destinations. Without a topology there are none.
void meet_neighbours(MPI_Comm handle, Communicator& communicator);

}  // namespace weft::mpi
