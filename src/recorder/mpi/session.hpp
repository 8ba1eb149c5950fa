#pragma once

#include <chrono>

#include "call.hpp"

namespace weft::mpi {

// Once MPI is up: joins the trace, measures the clocks, and records the call `name`, which was entered at `entry`.
// If the trace cannot be joined, the user is told and the program runs without it.
void start_session(Name name, std::chrono::steady_clock::time_point entry);

// Nothing is recorded within another tool's MPI_Init and MPI_Finalize, whose time counts as that of the program's call.
// So a session starts only when the tool is done.
void enter_tool();
void leave_tool();

// For MPI's own MPI_Finalize, in which the program's callbacks are recorded. Gives the nanoseconds since a tool's
// began.
std::uint64_t resume_for_finalize();

}  // namespace weft::mpi
