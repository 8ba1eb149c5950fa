// Divides lanes into parts that can be read independently.
#pragma once

#include <weft/reader.hpp>

#include <map>
#include <vector>

#include "reader/lanes.hpp"

namespace weft::reader {

// The packets that start within these bytes, which count through the lane's runs.
struct LaneShare {
    std::uint64_t begin = 0, end = ~std::uint64_t{0};
};

// The lanes are laid end to end and cut into equal lengths, so the result depends on nothing but their sizes. It has
// only the lanes that the part touches. Throws std::invalid_argument for a part that does not exist.
std::map<const Lane*, LaneShare> shares_of(TracePart part, const std::vector<const Lane*>& lanes);

}  // namespace weft::reader
