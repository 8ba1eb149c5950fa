// The findings of `weft stats` in its own words, each with a place on the timeline.
#pragma once

#include <string>

#include "analysis/results/totals.hpp"
#include "viewer/index/index.hpp"

namespace weft::viewer {

// As JSON; page/api.js has the form.
std::string describe_findings(const analysis::Totals& totals, const Index& index, const reader::Catalog& catalog);

// For each of a job's waits, the lane of its longest, as JSON.
std::string describe_wait_lanes(const analysis::JobTotals& job, const Index& index, const reader::Catalog& catalog);

}  // namespace weft::viewer
