// All that one pass over a trace leaves for the timeline. It can be drawn while it grows.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/model/threads.hpp"
#include "reader/order/merge.hpp"
#include "viewer/index/insights.hpp"
#include "viewer/index/message_log.hpp"
#include "viewer/index/place_history.hpp"
#include "viewer/index/series.hpp"
#include "viewer/scene/palette.hpp"

namespace weft::viewer {

using LabelId = std::uint32_t;

// Long work lets other work in after this many events.
inline constexpr std::uint64_t events_between_pauses = 4096;

// The name of spans, or of events.
struct Label {
    std::string text;
    std::string_view kind;  // "event", or a kind of span such as "region"
    Color color = 0;
};

// The value of an Item on a lane: its label, and whether it is a span that lacks its end.
constexpr std::uint32_t item_value(LabelId label, bool is_incomplete = false) { return label << 1 | is_incomplete; }
constexpr LabelId label_of(std::uint32_t value) { return value >> 1; }
constexpr bool is_incomplete(std::uint32_t value) { return (value & 1) != 0; }

// Between two events of a stream, others are missing.
struct Loss {
    Interval when;
    std::uint64_t discarded_events = 0, lost_packets = 0;
    bool is_damage = false;
};

// The spans at one depth of a lane.
struct Row {
    std::optional<Item> open;  // it lasts until Index::now
    Series closed;
};

// One for each of the analysis's tracks, under the same id.
struct Lane {
    static constexpr std::size_t most_rows = 64;

    std::vector<Row> rows;
    Series marks;  // the events that neither begin, end nor annotate a span
    Row running;   // of a thread: when it had a CPU
    std::vector<Loss> losses;
    // The depth and the ends of the spans that are drawn as whole, but are cut by the selection or lack an event.
    std::set<std::tuple<std::size_t, Position, Position>> partial_spans;
    std::optional<Item> first_call, last_call;  // of MPI
    std::uint64_t spans_too_deep = 0;
    bool is_kept = false;  // even if it is empty: it has samples, an arrow ends in it, or only the selected range has
                           // nothing of it

    bool has_running() const { return running.open || !running.closed.empty(); }
};

// Events in a row, at whose first the reader can start again. All events that the timeline reads are numbered from
// 0, whether they are selected or not.
struct Stretch {
    std::uint64_t first = 0;
    std::optional<Interval> when;  // none if no event of it is on the axis
    reader::Checkpoint checkpoint;
};

// How many events there are when. Its bins double in width as the trace goes on.
class Density {
public:
    void add(Position position) {
        if (!first_) [[unlikely]]
            first_ = position;
        const Position offset = position - std::min(position, *first_);
        while (offset >> shift_ >= bins_.size()) [[unlikely]] widen();
        ++bins_[offset >> shift_];
    }
    // The events in each of `count` equal parts of `range`, as if those of a bin were spread evenly over it.
    std::vector<double> resample(Interval range, std::size_t count) const;

private:
    [[gnu::noinline]] void widen();

    std::optional<Position> first_;
    unsigned shift_ = 0;
    std::vector<std::uint64_t> bins_ = std::vector<std::uint64_t>(8192);
};

// What events of a class have been seen to do to spans.
struct ClassRole {
    bool begins = false, ends = false;
    bool annotates = false;       // it says what the MPI call around it does
    bool is_bookkeeping = false;  // of the recorder, as a sample is. It gets no mark
};

// The lanes of each rank, its first thread's first.
using RankLanes = std::map<analysis::Rank, std::vector<LaneId>>;

// Texts in the order of these have their numbers in the order of their values.
std::string natural_key(std::string_view text);

struct Index {
    // None for an event without a time in a trace that has a clock.
    std::optional<Position> position_of(const EventView& event, std::uint64_t number) const {
        if (!has_clock) return number;
        const std::optional<Int128> ns = time_of(event);
        return ns ? std::optional{position_of(*ns)} : std::nullopt;
    }
    std::optional<Int128> time_of(const EventView& event) const { return (*plans)[event.class_index()].time_of(event); }
    Position position_of(Int128 ns) const {
        return static_cast<Position>(std::clamp<Int128>(ns - origin_ns, 0, last_position - 1));
    }
    std::uint64_t selected_events() const { return events - unselected_events; }
    // The index of the one that has the event, which must be below `events`.
    std::size_t stretch_of(std::uint64_t event) const {
        return std::ranges::upper_bound(stretches, event, {}, &Stretch::first) - stretches.begin() - 1;
    }
    Arrow arrow_of(const analysis::Message& message, LaneId from, LaneId to) const {
        return {position_of(message.sent.ns),
                position_of(message.received.ns),
                from,
                to,
                message.bytes,
                static_cast<std::uint32_t>(message.route.tag)};
    }
    // Empties them into `messages`. Their ends are streams, which stand for the lanes of their last events.
    void take_arrows(std::vector<Arrow>& arrows);
    const analysis::Track& track(LaneId id) const { return threads->track(id); }
    // Those that have anything to show, from top to bottom.
    std::vector<LaneId> lane_order() const;
    std::string_view lane_name(LaneId id) const;
    RankLanes lanes_of_ranks() const;

    // Empty until there are insights.
    const LaneInsights& insights_of(LaneId id) const;
    // With the counters.
    std::size_t lane_count() const { return lanes.size() + (insights ? insights->counters.size() : 0); }
    const CounterPlot* counter_of(LaneId id) const {
        return insights && id >= lanes.size() ? &insights->counters[id - lanes.size()] : nullptr;
    }
    bool has_states(LaneId id) const {
        return lanes[id].has_running() || !insights_of(id).states.empty() || !insights_of(id).waits.empty();
    }

    bool has_clock = false;
    Int128 origin_ns = 0;
    std::optional<Interval> when;  // from the first event or span to the last
    Position now = 0;              // of the latest event
    std::uint64_t events = 0;      // that have been read
    std::uint64_t unselected_events = 0, untimed_events = 0;

    Selection reading;  // of which the stretches are
    const analysis::Threads* threads = nullptr;
    const analysis::Plans* plans = nullptr;
    std::string common_folder;  // of several traces, with which the names of all their tracks start
    std::deque<Lane> lanes;
    std::vector<Label> labels;
    MessageLog messages;
    Density density;
    std::optional<Insights> insights;

    std::deque<Stretch> stretches;
    std::vector<PlaceHistory> histories;  // by stream
    std::vector<ClassRole> roles;         // by class
};

}  // namespace weft::viewer
