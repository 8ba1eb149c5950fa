// Babeltrace's --component and --params, for the sinks that Weft has a like of.
#pragma once

#include "arguments.hpp"

namespace weft::cli {

// `[NAME:]sink.PLUGIN.CLASS`, and lists such as `no-delta=yes,color="never"`. Throws std::invalid_argument.
void use_component(const std::string& component, const std::vector<std::string>& parameters, Arguments& arguments);

}  // namespace weft::cli
