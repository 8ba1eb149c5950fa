// What a second pass adds to an index: all that takes too long to find for the first picture.
#pragma once

#include <string>

#include "analysis/mpi/messages.hpp"
#include "viewer/index/message_log.hpp"
#include "viewer/index/plot.hpp"

namespace weft::viewer {

// Why a call has waited. The ranks are as in analysis::Wait.
struct WaitReason {
    analysis::Wait::Kind kind = analysis::Wait::Kind::late_sender;
    analysis::Rank late, cause;

    auto operator<=>(const WaitReason&) const = default;
};

struct LaneInsights {
    static constexpr std::size_t most_stack_rows = 4;  // the innermost functions

    Series waits;                // an item's value is an index into Insights::reasons
    Series states;               // when its thread was ready or blocked
    Series critical;             // its parts of the critical path
    std::vector<Series> stacks;  // the sampled functions, by depth
    std::string host;
};

struct CounterPlot {
    std::string name, owner;
    Plot plot;
};

struct Insights {
    std::vector<LaneInsights> lanes;  // as many as the index has
    std::vector<WaitReason> reasons;
    std::uint32_t waiting_label = 0;
    bool has_critical_path = false;
    // Their arrows have a label for a tag.
    MessageLog flows, wakeups, critical_steps;
    std::vector<CounterPlot> counters;  // each is shown as a lane, with an id after those of the index
};

}  // namespace weft::viewer
