// Formats that give a line for each event, on several cores. Threads take turns at the merge for a batch of events,
// format it side by side, and write in the order in which they took theirs.
#pragma once

#include <functional>
#include <memory>

#include "output/buffer.hpp"
#include "output/format.hpp"

namespace weft::output {

using MakeLineFormat = std::function<std::unique_ptr<Format>(Buffer& buffer)>;

// Writes the same bytes as one format would through write_all(), and returns the number of events.
std::uint64_t write_lines(Reader& reader, int descriptor, const MakeLineFormat& make_format, unsigned jobs);

}  // namespace weft::output
