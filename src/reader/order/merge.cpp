#include "reader/order/merge.hpp"

#include <algorithm>

namespace weft::reader {
namespace {

// All windows together. They stay in the processor's cache with few streams, and keep reads few with many.
constexpr std::size_t all_windows_bytes = 16 << 20, least_window_bytes = 4 << 10, most_window_bytes = 64 << 10;

}  // namespace

Merge::Merge(Pass& pass, const Selection& selection, ProblemLog& log, const Checkpoint* from)
    : selection_(selection),
      context_(pass.cursor_context(log)),
      tie_breaker_(pass.catalog(), selection.tie_breaks),
      selector_(pass, selection, log),
      owners_(selector_.needs_owner() ? pass.owner_finder()(pass, selector_.needs_process()) : nullptr) {
    const Catalog& catalog = pass.catalog();
    std::vector<const Lane*> lanes;
    for (const Lane& lane : catalog.lanes) {
        if (reads_everything() || selector_.shares().contains(&lane)) lanes.push_back(&lane);
    }
    tie_breaker_.rank(lanes);
    rank_decides_ = tie_breaker_.rank_decides(lanes);
    has_many_cursors_ = lanes.size() > 64;
    selects_all_ = selector_.takes_whole_packets();
    const std::size_t usual_bytes =
        std::clamp(all_windows_bytes / std::max<std::size_t>(lanes.size(), 1), least_window_bytes, most_window_bytes);
    const auto window_bytes = [&](const Lane* lane) { return std::min<std::size_t>(usual_bytes, lane->stream->bytes); };
    std::size_t arena_bytes = 0;
    for (const Lane* lane : lanes) arena_bytes += window_bytes(lane) + detail::slack_bytes;
    arena_.emplace(arena_bytes);

    const bool seeks = from == nullptr && !reads_everything() && selects_by_time(selection);
    if (seeks && selection.begin_ns) begin_key_ = key_of(*selection.begin_ns, context_);
    if (lanes.size() == 1) horizon_ = last_key;
    last_player_ = lanes.size() - 1;
    cursors_.reserve(lanes.size());  // a cursor must not move once it has started
    for (const Lane* lane : lanes) {
        char* const home = arena_->take(window_bytes(lane) + detail::slack_bytes);
        Cursor& cursor = cursors_.emplace_back(*lane, context_, Window{pass.files(), window_bytes(lane), home});
        if (seeks) cursor.restrict_to(selector_.times_of(catalog.trace_index_of(*lane->stream)));
        if (selection.part.count > 1 && !reads_everything())
            cursor.keep_bytes(selector_.shares().at(lane).begin, selector_.shares().at(lane).end);
        if (from != nullptr) cursor.resume(from->at(cursors_.size() - 1));
    }
}

void Merge::catch_up() {
    static_assert(LoserTree::absent == end_key);
    if (current_ != nullptr) {
        play(current_->advance());
    } else {
        // Events before the selected time need no order.
        horizon_ = std::max(horizon_, begin_key_);
        std::vector<Key> keys;
        for (Cursor& cursor : cursors_) keys.push_back(cursor.advance());
        tree_.start(std::move(keys), GoesFirst{this});
    }
    is_behind_ = false;
}

Checkpoint Merge::checkpoint() const {
    Checkpoint places;
    places.reserve(cursors_.size());
    for (const Cursor& cursor : cursors_) places.push_back(cursor.place());
    // That cursor may have gone on, within its packet.
    CursorPlace& delivered = places[current_ - cursors_.data()];
    delivered.position_bits = event_.state().start_bits;
    delivered.clock = event_.cycles();
    return places;
}

bool Merge::goes_first(std::size_t a, std::size_t b) {
    const std::weak_ordering order = tie_breaker_.compare(cursors_[a], cursors_[b]);
    return order != 0 ? order < 0 : a < b;
}

bool Merge::is_selected() {
    if (!reads_everything()) [[likely]]
        return selector_.has_time_of(event_) && selector_.has_content_of(event_, nullptr);
    const EventOwner& owner = owners_->take(event_);
    return selector_.has_packet_of(event_) && selector_.has_time_of(event_) && selector_.has_content_of(event_, &owner);
}

}  // namespace weft::reader
