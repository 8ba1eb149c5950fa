// One CSV file for each event name.
#pragma once

#include <memory>

#include "output/folder.hpp"
#include "output/format.hpp"

namespace weft::output {

// One file for each event name, of the events that the reader has left. Returns how many those were.
std::uint64_t write_csv(Reader& reader, Folder& folder, bool labels, unsigned jobs);

}  // namespace weft::output
