// What one thread's time went to: while it is blocked, the thread that wakes it takes its place, and so on. Memory
// follows the switches in the selected range.
#pragma once

#include <weft/reader.hpp>

#include <string>
#include <vector>

namespace weft::analysis {

struct WakeupChain {
    struct Link {
        std::string thread;
        std::string state;  // running, ready, blocked or unknown
        std::string until;  // the interrupt that ends a blocked time, if one does
        Int128 ns = 0;
    };
    struct Step {
        std::uint32_t link = 0;
        Range times;
    };

    std::string thread;
    std::vector<Link> links;  // the most time first
    std::vector<Step> steps;  // in order, and without gaps
};

// `thread` is an id, a name, or a name as the tables have it, such as `sh [12] #2`. Of the reader's selection only the
// range counts. Throws std::invalid_argument unless it is exactly one thread whose states the trace tells.
WakeupChain find_wakeup_chain(Reader& reader, const std::string& thread, unsigned jobs = 1);

}  // namespace weft::analysis
