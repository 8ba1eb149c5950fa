// Where and how a process runs: its host and command, its memory, and a rank's waits for a core.
#pragma once

#include "session.hpp"

namespace weft::recorder {

// The next look records what the process is. Most children of a fork() start another program before that.
void announce_process_later();

// In the child of a fork().
void forget_context_of_parent();

// Records its memory and its totals of files.
void look_at_process(weft_stream* stream, std::uint64_t ns);

}  // namespace weft::recorder
