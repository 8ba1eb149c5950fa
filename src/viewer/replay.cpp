#include "viewer/replay.hpp"

#include "reader/reader_impl.hpp"

namespace weft::viewer {

Replay::Replay(Reader& reader, const Index& index, std::function<void()> pause, Interval range, std::string_view where,
               std::uint64_t from)
    : reader_(reader), index_(index), pause_(std::move(pause)), range_(range), reached_(from) {
    try {
        if (!where.empty()) filter_.emplace(reader.impl().catalog, where);
    } catch (const std::out_of_range& unknown_field) {
        throw std::invalid_argument{unknown_field.what()};
    }
}

void Replay::resume(std::size_t stretch) {
    merge_.emplace(reader_.impl().catalog, reader_.impl().selection, known_problems_,
                   &index_.stretches[stretch].checkpoint);
    for (std::uint64_t number = stretch * index_.stretch_events; number < reached_; ++number) merge_->next();
}

std::optional<ReplayedEvent> Replay::next(Deadline deadline) {
    while (!is_at_end()) {
        const std::size_t stretch = reached_ >> std::countr_zero(index_.stretch_events);
        const std::optional<Interval>& when = index_.stretches[stretch].when;
        const bool is_wanted = when && when->overlaps(range_);
        if (is_wanted && !merge_) resume(stretch);
        // A stretch ends early only if its files have changed.
        const EventView* const event = is_wanted ? merge_->next() : nullptr;
        if (event == nullptr) {
            merge_.reset();
            reached_ = std::min((stretch + 1) * index_.stretch_events, index_.events);
            continue;
        }
        const std::uint64_t number = reached_++;
        const bool pauses = reached_ % events_between_pauses == 0;
        if (pauses) pause_();
        const std::optional<Position> position = index_.position_of(*event, number);
        if (position && range_.overlaps({*position, *position}) && (!filter_ || filter_->selects(*event))) {
            if (const std::optional<LaneId> lane = index_.histories[event->stream_index()].of(number))
                return ReplayedEvent{event, number, *position, *lane};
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
