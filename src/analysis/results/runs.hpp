// Whether figures mix several runs of a program, which have written into one trace because they had no names.
#pragma once

#include <span>

#include "analysis/results/totals.hpp"

namespace weft::analysis {

// If the streams have events from both sides of the start of a run, warns of that and returns true.
bool warn_of_several_runs(Reader& reader, std::span<const StreamTotals> streams);

}  // namespace weft::analysis
