#pragma once

#include "analysis/model/model.hpp"
#include "analysis/rules/plans.hpp"

namespace weft::analysis {

// An event, with what the timeline has worked out about it before any step is carried out.
struct TakenEvent {
    const EventView& view;
    const ClassPlan& plan;
    Int128 ns = 0;  // 0 without a clock
    std::uint32_t origin = 0;
    ThreadId thread = 0;
    std::optional<TrackId> track;  // of that thread, where it is at hand
    bool is_in_chosen_stream = true;
    bool is_chosen = true;    // by all of the selection but its range
    bool is_selected = true;  // by that too
};

}  // namespace weft::analysis
