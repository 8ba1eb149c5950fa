// The report of `weft compare`. docs/comparing.md has the meaning of each figure.
#pragma once

#include <string>

#include "analysis/results/comparison.hpp"

namespace weft::inspect {

// Without `all`, only the changes of at least a thousandth of the longer run.
std::string comparison_text(const analysis::Comparison& comparison, bool all);
std::string comparison_json(const analysis::Comparison& comparison);

}  // namespace weft::inspect
