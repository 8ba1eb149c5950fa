// Where each event of one stream is shown, and whose it is. Only the changes are kept, in a few bytes each.
#pragma once

#include <optional>
#include <vector>

#include "analysis/model/threads.hpp"
#include "viewer/index/message_log.hpp"
#include "viewer/index/packing.hpp"

namespace weft::viewer {

struct Place {
    bool operator==(const Place&) const = default;

    LaneId lane = 0;
    analysis::OwnerId owner = 0;
};

// An event that is not selected has no place.
class PlaceHistory {
public:
    // The events' numbers must not go back.
    void add(std::uint64_t event, std::optional<Place> place) {
        if (place == last_) return;
        if (changes_++ % block_changes == 0) [[unlikely]]
            blocks_.push_back({event, last_event_, bytes_.end()});
        bytes_.append({event - last_event_, place ? std::uint64_t{place->lane} + 1 : 0, place ? place->owner : 0});
        last_event_ = event;
        last_ = place;
    }
    std::optional<Place> last() const { return last_; }
    std::optional<Place> of(std::uint64_t event) const;

private:
    static constexpr std::uint64_t block_changes = 32;

    // Where a search can start.
    struct Block {
        std::uint64_t first_event = 0, event_before = 0;  // of its first change, and of the one before that
        std::uint32_t offset = 0;
    };

    std::optional<Place> last_;
    std::uint64_t last_event_ = 0, changes_ = 0;
    PackedTriples bytes_;  // for each change: the events since the last, the lane plus 1 or else 0, and the owner
    std::vector<Block> blocks_;
};

}  // namespace weft::viewer
