// Folded stacks, which flame graph tools take: a line for each call path, with its own time in nanoseconds.
#pragma once

#include <memory>
#include <vector>

#include "analysis/rules/pair.hpp"
#include "output/files/destination.hpp"
#include "output/format.hpp"

namespace weft::output {

std::unique_ptr<Format> make_folded_format(Destination& file, std::vector<analysis::Pair> pairs);

}  // namespace weft::output
