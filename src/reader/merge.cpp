#include "reader/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "metadata/suggest.hpp"
#include "reader/glob.hpp"

namespace weft::reader {
namespace {

// All windows together. They stay in the processor's cache with few streams, and keep reads few with many.
constexpr std::size_t all_windows_bytes = 16 << 20, least_window_bytes = 4 << 10, most_window_bytes = 64 << 10;
constexpr Range all_time{-(Int128{1} << 126), Int128{1} << 126};

void warn(Catalog& catalog, std::string message, std::string hint = {}) {
    catalog.problems.add(Severity::warning, Cause::selection, std::move(message), std::move(hint));
}

void warn_of_streams(Catalog& catalog, const Selection& selection, std::size_t lanes_taken) {
    const std::size_t lanes_named =
        std::ranges::count_if(catalog.lanes, [&](const Lane& lane) { return is_chosen(*lane.stream, selection); });
    if (lanes_taken < lanes_named) warn(catalog, "streams without a clock are outside every range of time");
    if (lanes_named == 0 && !catalog.lanes.empty())
        warn(catalog, "no stream is among those chosen", "`weft info` lists them");
}

OnUnmatched warning_in(Catalog& catalog) {
    return [&catalog](const std::string& message, const std::string& hint) { warn(catalog, message, hint); };
}

std::map<const TraceInfo*, Range> intersections(Catalog& catalog, const std::vector<const Lane*>& lanes) {
    std::map<const TraceInfo*, Range> ranges;
    for (const Lane* lane : lanes) {
        Range& common = ranges.emplace(lane->stream->trace, all_time).first->second;
        const Range own = catalog.time_range(lane->stream_index).value_or(all_time);
        common = {std::max(common.low, own.low), std::min(common.high, own.high)};
    }
    for (const auto& [trace, range] : ranges) {
        if (range.low > range.high)
            catalog.problems.add(Severity::warning, Cause::selection, trace->folders.front(), std::nullopt,
                                 "the trace's streams are never all active at once");
    }
    return ranges;
}

}  // namespace

std::vector<bool> chosen_classes(const Catalog& catalog, const std::vector<std::string>& globs,
                                 const OnUnmatched& unmatched) {
    std::vector<bool> chosen(globs.empty() ? 0 : catalog.event_class_count);
    for (const std::string& glob : globs) {
        bool any = false;
        metadata::Suggestion suggestion{glob};
        catalog.visit_event_classes([&](const StreamPlan& /*stream*/, const detail::EventLayout& layout) {
            if (matches(glob, layout.event_class->name)) {
                chosen[layout.index] = any = true;
            } else {
                suggestion.offer(layout.event_class->name);
            }
        });
        if (!any) unmatched(fmt::format("no event is named `{}`", glob), suggestion.hint());
    }
    return chosen;
}

Merge::Merge(Catalog& catalog, const Selection& selection, ProblemLog& log, const Checkpoint* from)
    : context_(catalog.cursor_context(log)),
      tie_breaker_(catalog, selection.tie_breaks),
      classes_(chosen_classes(catalog, selection.events, warning_in(catalog))),
      on_unselected_(&log == &catalog.problems ? &catalog.on_unselected : nullptr) {
    for (const TieBreak& tie_break : selection.tie_breaks) {
        if (tie_break.by == TieBreak::By::event) chosen_classes(catalog, tie_break.names, warning_in(catalog));
    }
    const std::vector<const Lane*> chosen = chosen_lanes(catalog.lanes, selection);
    warn_of_streams(catalog, selection, chosen.size());
    const std::map<const Lane*, LaneShare> shares = shares_of(selection.part, chosen);
    std::vector<const Lane*> lanes = chosen;
    std::erase_if(lanes, [&](const Lane* lane) { return !shares.contains(lane); });
    tie_breaker_.rank(lanes);
    rank_decides_ = tie_breaker_.rank_decides(lanes);
    has_many_cursors_ = lanes.size() > 64;
    const bool by_time = selects_by_time(selection);
    if (!selection.where.empty()) filter_.emplace(catalog, selection.where, log);
    selects_all_ = !by_time && classes_.empty() && !filter_;
    const std::size_t usual_bytes =
        std::clamp(all_windows_bytes / std::max<std::size_t>(lanes.size(), 1), least_window_bytes, most_window_bytes);
    const auto window_bytes = [&](const Lane* lane) { return std::min<std::size_t>(usual_bytes, lane->stream->bytes); };
    std::size_t arena_bytes = 0;
    for (const Lane* lane : lanes) arena_bytes += window_bytes(lane) + detail::slack_bytes;
    arena_.emplace(arena_bytes);

    std::map<const TraceInfo*, Range> active;
    if (selection.stream_intersection) active = intersections(catalog, chosen);
    if (selection.begin_ns && from == nullptr) begin_key_ = key_of(*selection.begin_ns, context_);
    if (lanes.size() == 1) horizon_ = last_key;
    last_player_ = lanes.size() - 1;
    cursors_.reserve(lanes.size());  // a cursor must not move once it has started
    for (const Lane* lane : lanes) {
        char* const home = arena_->take(window_bytes(lane) + detail::slack_bytes);
        Cursor& cursor = cursors_.emplace_back(*lane, context_, Window{catalog.pool, window_bytes(lane), home});
        if (by_time) {
            const Range common = selection.stream_intersection ? active[lane->stream->trace] : all_time;
            times_.push_back({std::max(common.low, selection.begin_ns.value_or(all_time.low)),
                              std::min(common.high, selection.end_ns.value_or(all_time.high))});
            if (from == nullptr) cursor.restrict_to(times_.back());
        }
        if (selection.part.count > 1) cursor.keep_bytes(shares.at(lane).begin, shares.at(lane).end);
        if (from != nullptr) cursor.resume(from->at(cursors_.size() - 1));
    }
}

void Merge::catch_up() {
    static_assert(LoserTree::absent == end_key);
    if (current_ != nullptr) {
        play(current_->advance());
    } else {
        // Events before the selected time need no order, unless they are shown to someone.
        if (on_unselected_ == nullptr || !*on_unselected_) horizon_ = std::max(horizon_, begin_key_);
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

bool Merge::is_selected(std::size_t player) {
    const detail::EventState& event = event_.state();
    const bool is_taken = (classes_.empty() || classes_[event.layout->index]) &&
                          (times_.empty() || times_[player].contains(event.packet->timeline.ns(event.cycles))) &&
                          (!filter_ || filter_->selects(event_));
    if (!is_taken && on_unselected_ != nullptr && *on_unselected_) (*on_unselected_)(event_);
    return is_taken;
}

}  // namespace weft::reader
