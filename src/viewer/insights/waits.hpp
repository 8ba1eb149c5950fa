// Follows the waits of an MPI job from lane to lane.
#pragma once

#include "analysis/causes/diagnosis.hpp"
#include "viewer/index/index.hpp"

namespace weft::viewer {

// The rank's lane that is in an MPI call for all of that time, or else its first. None if it has no lane.
std::optional<LaneId> lane_in_call(const Index& index, const RankLanes& ranks, analysis::Rank rank, Interval when);

// Walks back from the job's end, and at each wait over to the rank that has ended it. It adds nothing unless each
// rank's part is as long as the diagnosis says: the lanes may lack waits, as under a selection.
void add_critical_path(const Index& index, const RankLanes& ranks, std::uint32_t origin,
                       const analysis::Diagnosis& diagnosis, Insights& insights);

struct ChainLink {
    LaneId lane = 0;
    Interval when;
    WaitReason reason;
    std::optional<LaneId> late_lane;
};

// A wait, and then each time the late rank's latest wait with the same cause, until the late rank is the cause.
std::vector<ChainLink> chain_from(const Index& index, LaneId lane, const Item& wait);

}  // namespace weft::viewer
