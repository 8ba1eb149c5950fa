// After a job that was killed, its last events are still in the memory of its hosts.
#pragma once

#include <weft/reader.hpp>

#include <filesystem>

namespace weft::launcher {

// Opens the trace once the keepers have written those events out, or have stopped making progress. Within a Slurm
// allocation, where they are killed with their step, it runs the program `keeper` on each node in their place.
Reader open_when_written(const std::filesystem::path& folder, const std::filesystem::path& keeper);

}  // namespace weft::launcher
