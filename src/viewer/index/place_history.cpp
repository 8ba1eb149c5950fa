#include "viewer/index/place_history.hpp"

#include <algorithm>

namespace weft::viewer {

std::optional<Place> PlaceHistory::of(std::uint64_t event) const {
    if (event >= last_event_) return last();
    const auto after = std::ranges::upper_bound(blocks_, event, {}, &Block::first_event);
    if (after == blocks_.begin()) return std::nullopt;
    std::uint32_t offset = after[-1].offset;
    std::uint64_t changed = after[-1].event_before;
    Triple found;
    // The last change is later than the event, so this ends before the bytes do.
    for (Triple next = bytes_.read(offset); (changed += next.first) <= event; next = bytes_.read(offset)) found = next;
    return place_of(static_cast<LaneId>(found.second), found.third);
}

}  // namespace weft::viewer
