// What an MPI job's diagnosis means, in sentences that a scientist can act on.
#pragma once

#include <span>
#include <string>

#include "analysis/results/openmp_totals.hpp"

namespace weft::inspect {

// How efficient the job is, what is worth mending, and how much of its time in MPI is unexplained. Empty for a job that
// has no time.
std::string findings_text(const analysis::JobTotals& job, bool names_trace);

// How well OpenMP's threads are used. With `names_region`, also where they idle most; a job's delays tell that.
std::string threads_findings_text(const analysis::OpenMpTotals& openmp, bool names_region);

// A place whose call paths are cut to their last few functions.
std::string short_place(std::string_view place);

// The delay whose mending saves most, or that there is none, in one line.
std::string first_finding(const analysis::JobTotals& job);

// `rank 3`, `ranks 0-2, 5`. They must be in order.
std::string ranks_text(std::span<const std::int32_t> ranks);

}  // namespace weft::inspect
