#pragma once

#include "reader/lanes.hpp"

namespace weft::reader {

// Adds a lane's packets, bytes and losses to its stream, and reports what the tracer says that it lost.
void account(const Lane& lane, StreamInfo& stream, ProblemLog& problems);

}  // namespace weft::reader
