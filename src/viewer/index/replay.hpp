// Reads indexed events again, from the checkpoint before them. It shares the indexer's catalog, so that an event has
// the same number in both, even if the trace has grown since.
#pragma once

#include <chrono>
#include <functional>

#include "reader/select/filter.hpp"
#include "viewer/index/index.hpp"

namespace weft::viewer {

struct ReplayedEvent {
    const EventView* view = nullptr;  // valid until the next one is asked for
    std::uint64_t number = 0;
    Position position = 0;
    LaneId lane = 0;
};

class Replay {
public:
    using Deadline = std::chrono::steady_clock::time_point;

    // Of the events from number `from` on, those in `range` for which `where` holds; an empty one always does. Throws
    // std::invalid_argument for a mistake in that. `pause` is called now and then.
    Replay(Reader& reader, const Index& index, std::function<void()> pause, Interval range, std::string_view where,
           std::uint64_t from);

    // None after the deadline, and at the end of what is indexed. Either way it can go on later.
    std::optional<ReplayedEvent> next(Deadline deadline);
    // The number of the first event that it has not looked at.
    std::uint64_t reached() const { return reached_; }
    bool is_at_end() const { return reached_ >= std::min(index_.events, until_); }
    // It ends before the event of that number. Due before the first event.
    void stop_at(std::uint64_t number) { until_ = number; }

private:
    bool find_stretch();

    Reader& reader_;
    const Index& index_;
    std::function<void()> pause_;
    Interval range_;
    std::uint64_t reached_, stretch_end_ = 0, until_ = UINT64_MAX;
    reader::ProblemLog known_problems_;  // the indexer has reported them, or they are the filter's
    std::optional<reader::Filter> filter_;
    std::optional<reader::Merge> merge_;
};

// Where the events are that a filter selects.
class Search {
public:
    Search(Reader& reader, const Index& index, std::function<void()> pause, std::string where)
        : where_(std::move(where)), replay_(reader, index, std::move(pause), {0, last_position}, where_, 0) {}

    void advance(Replay::Deadline deadline);

    const std::string& where() const { return where_; }
    const std::vector<Series>& by_lane() const { return by_lane_; }
    std::uint64_t matches() const { return matches_; }
    std::uint64_t searched() const { return replay_.reached(); }

private:
    std::string where_;
    Replay replay_;
    std::vector<Series> by_lane_;
    std::uint64_t matches_ = 0;
};

}  // namespace weft::viewer
