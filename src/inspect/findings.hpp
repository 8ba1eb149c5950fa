// What an MPI job's diagnosis means, in sentences that a scientist can act on.
#pragma once

#include <span>
#include <string>

#include "analysis/results/job_totals.hpp"

namespace weft::inspect {

// How efficient the job is, what is worth mending, and how much of its time in MPI is unexplained. Empty for a job that
// has no time.
std::string findings_text(const analysis::JobTotals& job, bool names_trace);

// The delay whose mending saves most, or that there is none, in one line.
std::string first_finding(const analysis::JobTotals& job);

// `rank 3`, `ranks 0-2, 5`. They must be in order.
std::string ranks_text(std::span<const std::int32_t> ranks);

}  // namespace weft::inspect
