// Where each event of one stream is shown, and whose it is. Only the changes are kept, in a few bytes each.
#pragma once

#include <optional>
#include <vector>

#include "analysis/model/threads.hpp"
#include "viewer/index/message_log.hpp"
#include "viewer/index/packing.hpp"

namespace weft::viewer {

struct Place {
    LaneId lane = 0;
    analysis::OwnerId owner = 0;
};

// An event that is not selected has no place.
class PlaceHistory {
public:
    // The events' numbers must not go back.
    void add(std::uint64_t event, LaneId lane, analysis::OwnerId owner) { add_code(event, lane + 1, owner); }
    void add_unselected(std::uint64_t event) { add_code(event, 0, 0); }

    std::optional<Place> last() const { return place_of(last_lane_code_, last_owner_); }
    std::optional<Place> of(std::uint64_t event) const;

private:
    static constexpr std::uint64_t block_changes = 32;

    // Where a search can start.
    struct Block {
        std::uint64_t first_event = 0, event_before = 0;  // of its first change, and of the one before that
        std::uint32_t offset = 0;
    };

    // A lane's code is its id plus 1, and 0 stands for no place.
    static std::optional<Place> place_of(LaneId lane_code, analysis::OwnerId owner) {
        return lane_code != 0 ? std::optional{Place{lane_code - 1, owner}} : std::nullopt;
    }
    void add_code(std::uint64_t event, LaneId lane_code, analysis::OwnerId owner) {
        if (lane_code == last_lane_code_ && owner == last_owner_) return;
        if (changes_++ % block_changes == 0) [[unlikely]]
            blocks_.push_back({event, last_event_, bytes_.end()});
        bytes_.append({event - last_event_, lane_code, owner});
        last_event_ = event;
        last_lane_code_ = lane_code;
        last_owner_ = owner;
    }

    LaneId last_lane_code_ = 0;
    analysis::OwnerId last_owner_ = 0;
    std::uint64_t last_event_ = 0, changes_ = 0;
    PackedTriples bytes_;  // for each change: the events since the last, the lane's code, and the owner
    std::vector<Block> blocks_;
};

}  // namespace weft::viewer
