// Makes a trace independent of the programs and libraries that it was recorded from.
#pragma once

#include <filesystem>
#include <string>

#include "analysis/code/object_names.hpp"

namespace weft::analysis {

// With the C and the maths library opened. Nearly every trace needs them, and their debug files are slow to unpack.
CodeFiles open_usual_libraries();

// The functions and lines at all addresses that the trace has, as a kept_symbols_file holds them.
std::string find_symbols(const std::filesystem::path& folder, const CodeFiles& files);
// Writes that file, unless it would be empty. Throws std::system_error.
void keep_symbols(const std::filesystem::path& folder, const std::string& text);

}  // namespace weft::analysis
