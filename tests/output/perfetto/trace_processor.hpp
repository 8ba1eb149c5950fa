// Asks Perfetto's own trace processor, which its UI is built on, what it makes of a file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft::test {

// Whether Node.js is there, and the trace processor that scripts/setup installs.
bool has_trace_processor();

// The rows that each query gives, a line each, with `|` between their cells. Throws if the file or a query is refused.
std::vector<std::string> ask_perfetto(const std::filesystem::path& file, const std::vector<std::string>& queries);

}  // namespace weft::test
