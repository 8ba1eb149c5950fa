// The report of `weft stats`. docs/analysis.md has the meaning of each figure.
#pragma once

#include <functional>
#include <string>

#include "analysis/results/totals.hpp"

namespace weft::inspect {

// Without `all`, long tables are cut.
std::string stats_text(const analysis::Totals& totals, bool all);
// The one JSON form, for the command, Python and the viewer.
std::string stats_json(const analysis::Totals& totals);
// The same text, in pieces.
void write_stats_json(const analysis::Totals& totals, std::function<void(std::string_view)> put);

}  // namespace weft::inspect
