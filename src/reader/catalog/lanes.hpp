// Puts the packets of one stream in order, whatever files and folders they are spread over.
#pragma once

#include <weft/event_view.hpp>

#include <vector>

#include "reader/catalog/packet_search.hpp"
#include "reader/problem_log.hpp"
#include "reader/source/bookmark.hpp"

namespace weft::reader {

// Packets that one cursor reads one after the other. A stream is one lane, unless its files overlap in time: then each
// file is a lane, and the merge orders their events.
struct Lane {
    const TracePlan* trace = nullptr;
    const StreamInfo* stream = nullptr;
    std::size_t stream_index = 0;
    std::size_t tie_place = 0;  // of its stream, in the default order for equal times
    detail::Timeline timeline;
    std::vector<PacketRun> runs;
    bool is_seekable = false;  // its packets have whole start times, in order
    Bookmark start;
};

// In the order in which the files first appear, each in its own order.
std::vector<std::vector<PacketRun>> by_file(const std::vector<PacketRun>& runs);

// `runs` come file by file, and in the order of their offsets. Copies of a packet are dropped.
std::vector<std::vector<PacketRun>> arrange(const std::vector<PacketRun>& runs, PacketSearch& search,
                                            ProblemLog& problems);

bool has_start_times_in_order(const std::vector<PacketRun>& runs);

}  // namespace weft::reader
