#pragma once

#include "reader/catalog/lanes.hpp"

namespace weft::reader {

// Adds a lane's packets, bytes and losses to its stream, and reports what the tracer says that it lost.
void account(const Lane& lane, StreamInfo& stream, ProblemLog& problems);

// Whether the writer may have had more events in its memory than the lane's files have.
bool may_lack_end(const Lane& lane);
// Whether the lane's first packets are gone, as in a flight recorder or a later chunk of a rotation.
bool lacks_start(const Lane& lane);
// Whether the lane's process came after all earlier ones of the trace had ended.
bool starts_run(const Lane& lane);
// When the lane's last packet ends.
Int128 end_ns(const Lane& lane);

}  // namespace weft::reader
