// The part of `weft stats` on an MPI job. docs/causes.md has the meaning of each figure.
#pragma once

#include <string>

#include "analysis/results/job_totals.hpp"

namespace weft::inspect {

// Without `all`, long tables are cut, and then keep the rows that matter most.
std::string job_text(const analysis::JobTotals& job, bool names_trace, bool all);

}  // namespace weft::inspect
