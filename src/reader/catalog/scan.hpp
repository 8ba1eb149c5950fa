#pragma once

#include <vector>

#include "reader/catalog/packet_search.hpp"
#include "reader/problem_log.hpp"

namespace weft::reader {

// Walks the packet heads of a stream file from `first_packet` on, and finds the packets again after damage. Never
// throws on bad data or a failed read.
std::vector<PacketRun> scan_file(const File& file, std::uint64_t first_packet, PacketSearch& search,
                                 ProblemLog& problems);

}  // namespace weft::reader
