// The environment entries and labels through which Weft's writers tell its readers something.
#pragma once

namespace weft {

// Which MPI job a trace is of.
inline constexpr const char* job_entry = "mpi_job";
inline constexpr const char* rank_count_entry = "mpi_ranks";

// Names the field that records the order of the events.
inline constexpr const char* order_field_entry = "weft_order_field";

// Which byte of each packet holds weft_packet::flags. It lies in the header's padding: Babeltrace 2 warns of a member
// of the header that it does not know, and prints one of the context with every event.
inline constexpr const char* flags_byte_entry = "weft_flags_byte";

// Starts the names of the measurements by which times are corrected. src/recorder/mpi/clocks.cpp must spell it the
// same.
inline constexpr const char* clock_entry_prefix = "weft_clock_";

// An enumeration of one byte whose highest value has this label is read as a string. So is a value without a label.
inline constexpr const char* unnamed_label = "weft:unnamed";
inline constexpr int unnamed_number = 255;

}  // namespace weft
