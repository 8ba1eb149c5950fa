// The environment entries through which Weft's writers tell its readers something.
#pragma once

namespace weft {

// Which MPI job a trace is of.
inline constexpr const char* job_entry = "mpi_job";
inline constexpr const char* rank_count_entry = "mpi_ranks";

// Names the field that records the order of the events.
inline constexpr const char* order_field_entry = "weft_order_field";

// Starts the names of the measurements by which times are corrected. src/mpi/clocks.cpp must spell it the same.
inline constexpr const char* clock_entry_prefix = "weft_clock_";

}  // namespace weft
