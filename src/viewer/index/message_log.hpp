// The matched messages of a trace, packed, in blocks that each know their time.
#pragma once

#include <optional>
#include <vector>

#include "viewer/index/series.hpp"

namespace weft::viewer {

using LaneId = std::uint32_t;

struct Arrow {
    Position sent = 0, received = 0;  // where clocks disagree, in the wrong order
    LaneId from = 0, to = 0;
    std::uint64_t bytes = 0;
    std::uint32_t tag = 0;

    Interval when() const { return {std::min(sent, received), std::max(sent, received)}; }
    bool operator==(const Arrow&) const = default;
};

class MessageLog {
public:
    void add(const Arrow& arrow);
    std::uint64_t size() const { return size_; }

    // Those in flight during `range` that have an end in a lane which `is_shown`. None if they are more than `most`, or
    // if that time has so many in all that looking through them would delay the picture.
    std::optional<std::vector<Arrow>> find(Interval range, const std::vector<bool>& is_shown, std::size_t most) const;

private:
    static constexpr std::size_t block_arrows = 256, most_searched_blocks = 4096;

    struct Block {
        Interval when;
        PackedTriples bytes;
    };

    std::vector<Block> blocks_;
    std::uint64_t size_ = 0;
    Position last_received_ = 0;  // in the last block
};

}  // namespace weft::viewer
