#pragma once

#include <chrono>

#include "call.hpp"

namespace weft::mpi {

// Once MPI is up: joins the trace, measures the clocks, and records the call `name`, which was entered at `entry`.
// If the trace cannot be joined, the user is told and the program runs without it.
void start_session(Name name, std::chrono::steady_clock::time_point entry);

}  // namespace weft::mpi
