// Gives call paths numbers, and records each the first time that a thread meets it. So every stream holds all that its
// events refer to, and no thread waits for another. Async-signal-safe; the thread must be busy.
#pragma once

#include "../session.hpp"
#include "unwinder.hpp"

namespace weft::recorder {

// An instruction, and the number of the frame that has called its function.
struct Location {
    std::uint32_t caller = 0;
    Address address = 0;
    std::uint32_t offset = 0;  // in the function
};

// None if there is no memory.
std::optional<Location> locate(Unwinder& stack, weft_stream* stream);
// As if `entry` had called the function, and that were at its first instruction.
std::optional<Location> locate(const Entry& entry, Address function, weft_stream* stream);

// At the thread's end.
void release_paths();

}  // namespace weft::recorder
