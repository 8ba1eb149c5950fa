// Makes a trace independent of the programs and libraries that it was recorded from.
#pragma once

#include <filesystem>

namespace weft::analysis {

// Writes the functions and lines at all addresses that the trace has into its kept_symbols_file, if there are any.
// Throws std::runtime_error if that cannot be written.
void keep_symbols(const std::filesystem::path& folder);

}  // namespace weft::analysis
