// Which lanes a selection takes, and their division into parts that can be read independently.
#pragma once

#include <weft/reader.hpp>

#include <map>
#include <vector>

#include "reader/catalog/lanes.hpp"

namespace weft::reader {

inline bool selects_by_time(const Selection& selection) {
    return selection.begin_ns || selection.end_ns || selection.stream_intersection;
}

// Whether it leaves out nothing but whole streams.
inline bool takes_whole_streams(const Selection& selection) {
    return !selects_by_time(selection) && selection.events.empty() && selection.where.empty() &&
           selection.part.count == 1;
}

bool is_chosen(const StreamInfo& stream, const Selection& selection);
// Those of the selected streams. A range of time leaves out the ones that have no clock.
std::vector<const Lane*> chosen_lanes(const std::vector<Lane>& lanes, const Selection& selection);

// The packets that start within these bytes, which count through the lane's runs.
struct LaneShare {
    std::uint64_t begin = 0, end = ~std::uint64_t{0};
};

// The lanes are laid end to end and cut into equal lengths, so the result depends on nothing but their sizes. It has
// only the lanes that the part touches. Throws std::invalid_argument for a part that does not exist.
std::map<const Lane*, LaneShare> shares_of(TracePart part, const std::vector<const Lane*>& lanes);

}  // namespace weft::reader
