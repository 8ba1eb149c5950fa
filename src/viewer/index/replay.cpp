#include "viewer/index/replay.hpp"

#include "reader/pass.hpp"

namespace weft::viewer {

Replay::Replay(Reader& reader, const Index& index, std::function<void()> pause, Interval range, std::string_view where,
               std::uint64_t from)
    : reader_(reader), index_(index), pause_(std::move(pause)), range_(range), reached_(from) {
    try {
        if (!where.empty()) filter_.emplace(pass_of(reader), where, known_problems_);
    } catch (const std::out_of_range& unknown_field) {
        throw std::invalid_argument{unknown_field.what()};
    }
}

// Goes to the next stretch that overlaps the range, unless it is in one. False at the end.
bool Replay::find_stretch() {
    while (!is_at_end()) {
        const std::size_t place = index_.stretch_of(reached_);
        const Stretch& stretch = index_.stretches[place];
        stretch_end_ = place + 1 < index_.stretches.size() ? index_.stretches[place + 1].first : index_.events;
        stretch_end_ = std::min(stretch_end_, until_);
        if (stretch.when && stretch.when->overlaps(range_)) {
            if (merge_) return true;
            merge_.emplace(pass_of(reader_), index_.reading, known_problems_, &stretch.checkpoint);
            for (std::uint64_t number = stretch.first; number < reached_; ++number) merge_->next();
            return true;
        }
        merge_.reset();
        reached_ = stretch_end_;
    }
    return false;
}

std::optional<ReplayedEvent> Replay::next(Deadline deadline) {
    static const reader::EventOwner nobody;
    while (reached_ < stretch_end_ || find_stretch()) {
        const EventView* const event = merge_->next();
        // A stretch ends early only if its files have changed.
        if (event == nullptr) {
            merge_.reset();
            reached_ = stretch_end_;
            continue;
        }
        const std::uint64_t number = reached_++;
        const bool pauses = reached_ % events_between_pauses == 0;
        if (pauses) pause_();
        const std::optional<Position> position = index_.position_of(*event, number);
        if (position && range_.overlaps({*position, *position})) {
            const auto place = [&] { return index_.histories[event->stream_index()].of(number); };
            const auto owner = [&] {
                const std::optional<Place> found = place();
                return found ? &index_.threads->owner(found->owner) : &nobody;
            };
            // Looking the place up takes longer than most filters do.
            const bool passes = !filter_ || filter_->selects(*event, filter_->needs_owner() ? owner() : nullptr);
            if (const std::optional<Place> found = passes ? place() : std::nullopt)
                return ReplayedEvent{event, number, *position, found->lane};
        }
        if (pauses && Deadline::clock::now() > deadline) return std::nullopt;
    }
    merge_.reset();  // for its buffers
    return std::nullopt;
}

void Search::advance(Replay::Deadline deadline) {
    while (const std::optional<ReplayedEvent> event = replay_.next(deadline)) {
        if (event->lane >= by_lane_.size()) by_lane_.resize(event->lane + 1);
        by_lane_[event->lane].add({{event->position, event->position}});
        if (++matches_ % events_between_pauses == 0 && Replay::Deadline::clock::now() > deadline) return;
    }
}

}  // namespace weft::viewer
