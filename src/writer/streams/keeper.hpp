// Starts weft-keeper, the process that writes a segment out, without the program's noticing.
#pragma once

#include <string>

#include "system/posix.hpp"

namespace weft::writer {

// Its place beside this library.
std::string keeper_path();

// The keeper is no child of this process, so no wait() finds it and it raises no SIGCHLD. It shares no descriptor,
// process group or memory with it, but for `segment`, which must be opened anew so as not to share the writer's lock.
//
// Returns 0 or an errno value; ECHILD if orphans become children of this process, as they do of a container's first.
// Async-signal-safe, and runs under Uninterrupted.
int start_keeper(const char* program, const File& segment, const char* folder) noexcept;

}  // namespace weft::writer
