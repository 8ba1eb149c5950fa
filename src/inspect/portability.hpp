// What Trace Compass and Babeltrace 1.5, 2.0 and 2.1 would refuse or misread.
#pragma once

#include <weft/reader.hpp>

#include <string>
#include <vector>

#include "inspect/census.hpp"

namespace weft::inspect {

struct Finding {
    std::string readers, text;
};

// One finding for each rule that is broken, with the first place that breaks it.
std::vector<Finding> judge_portability(Reader& reader, const Census& census);

}  // namespace weft::inspect
