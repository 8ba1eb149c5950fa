#include "analysis/model/span_stacks.hpp"

#include <utility>

#include "reader/select/selector.hpp"

namespace weft::analysis {

using Ending = Span::Ending;

SpanStacks::SpanStacks(const Threads& threads, SpanNames& names, Sink& sink, const std::vector<Range>& ranges,
                       std::size_t families, MessageMatcher* calls)
    : threads_(threads),
      names_(names),
      sink_(sink),
      ranges_(ranges),
      families_(families),
      calls_(calls),
      has_range_begun_(ranges.size()) {
    enter_ranges(reader::all_time.low);
}

SpanStacks::Stack& SpanStacks::stack_of(TrackId track) {
    while (track >= stacks_.size()) [[unlikely]] {
            const std::uint32_t origin = threads_.unnamed_track(static_cast<TrackId>(stacks_.size())).origin;
            stacks_.emplace_back().origin = origin;
            open_by_family_.resize(stacks_.size() * families_);
        }
    return stacks_[track];
}

bool SpanStacks::has_name_open(TrackId track, NameId name) const {
    const auto cell = name_cell_ids_.find(pair_key(track, name));
    return cell != name_cell_ids_.end() && name_cells_[cell->second].open != 0;
}

bool SpanStacks::has_key_open(TrackId track, std::uint32_t family, std::int64_t key) const {
    constexpr std::size_t most_searched = 64;
    if (!has_family_open(track, family)) return false;
    const std::span frames{stacks_[track].frames};
    return std::ranges::any_of(frames.last(std::min(frames.size(), most_searched)), [&](const Frame& frame) {
        return frame.begin.family == family && frame.begin.key == key;
    });
}

// One look-up, by the cell of the span around it, gives all of a span's numbers. The two high bits of the key tell a
// track's outermost spans, and those that have no path, from the others.
SpanStacks::PathCell SpanStacks::path_cell_of(const Stack& stack, TrackId track, NameId name) {
    const Span* outer = stack.frames.empty() ? nullptr : &stack.frames.back().span;
    const bool may_have_path =
        outer == nullptr || (outer->path != Path::none && stack.frames.size() < SpanNames::deepest_path);
    const std::uint32_t place = !may_have_path     ? track | 3U << 30
                                : outer == nullptr ? track | 2U << 30
                                                   : outer->path_cell;
    if (const auto known = path_cells_.find(pair_key(place, name)); known != path_cells_.end()) [[likely]]
        return known->second;
    const auto [name_cell, is_new_name] = name_cell_ids_.try_emplace(pair_key(track, name), name_cells_.size());
    if (is_new_name) name_cells_.emplace_back();
    const bool has_path = may_have_path && threads_.unnamed_track(track).thread;
    const PathCell cell{has_path ? names_.intern({outer != nullptr ? outer->path : Path::none, name}) : Path::none,
                        static_cast<std::uint32_t>(path_cells_.size()), name_cell->second};
    return path_cells_[pair_key(place, name)] = cell;
}

bool SpanStacks::open(const Begin& begin, const EventView* event) {
    Stack& stack = stack_of(begin.track);
    const Range& range = ranges_[stack.origin];
    if (is_full() || stack.unfollowed != 0) [[unlikely]] {
        ++stack.unfollowed;
        if (begin.is_chosen && range.contains(begin.ns))
            faults_.add(Fault::over_limit, names_[begin.name].text, threads_.track(begin.track).name);
        return false;
    }
    const auto [path, path_cell, name_cell] = path_cell_of(stack, begin.track, begin.name);
    NameCell& namesakes = name_cells_[name_cell];
    Span span{.id = ++last_id_,
              .key = begin.key,
              .name = begin.name,
              .track = begin.track,
              .origin = begin.origin,
              .path = path,
              .name_cell = name_cell,
              .path_cell = path_cell,
              .recursion = namesakes.chosen,
              .kind = begin.kind};
    if (!stack.frames.empty()) {
        const Frame& outer = stack.frames.back();
        span.parent = outer.begin.is_chosen ? outer.span.id : outer.span.parent;
        span.depth = outer.span.depth + (outer.begin.is_chosen ? 1 : 0);
    }
    Frame& frame = stack.frames.emplace_back(Frame{begin, span});
    ++namesakes.open;
    namesakes.chosen += begin.is_chosen ? 1 : 0;
    ++open_by_family_[begin.track * families_ + begin.family];
    ++open_count_;

    if (calls_ != nullptr && is_mpi_call(begin)) {
        stack.has_called_mpi = true;
        calls_->enter({{begin.origin, begin.rank},
                       begin.track,
                       begin.name,
                       outer_path(stack),
                       begin.ns,
                       begin.is_chosen,
                       begin.is_in_chosen_stream});
    } else if (stack.has_called_mpi) {
        calls_->move(begin.track, begin.ns, path);
    }
    return has_range_begun_[stack.origin] != 0 && show(frame, range, event);
}

bool SpanStacks::show(Frame& frame, const Range& range, const EventView* event) {
    if (!frame.begin.is_chosen || frame.begin.ns > range.high) return false;
    frame.is_shown = true;
    frame.span.begins_in_range = frame.begin.ns >= range.low;
    frame.span.begin_ns = frame.span.end_ns = std::max(frame.begin.ns, range.low);
    if (!frame.span.begins_in_range) event = nullptr;
    sink_.opened(frame.span, event);
    return event != nullptr;
}

void SpanStacks::enter_ranges(Int128 ns) {
    const std::vector<std::uint8_t> had_begun = has_range_begun_;
    next_range_ns_ = reader::all_time.high;
    for (std::size_t origin = 0; origin < ranges_.size(); ++origin) {
        const Range& range = ranges_[origin];
        if (range.low > range.high) continue;
        if (range.low > ns) next_range_ns_ = std::min(next_range_ns_, range.low);
        if (range.low <= ns) has_range_begun_[origin] = 1;
    }
    for (Stack& stack : stacks_) {
        if (stack.frames.empty() || has_range_begun_[stack.origin] == had_begun[stack.origin]) continue;
        for (Frame& frame : stack.frames) show(frame, ranges_[stack.origin], nullptr);
    }
}

bool SpanStacks::close(TrackId track, Int128 ns, Ending ending, const EventView* event) {
    Stack& stack = stacks_[track];
    const Range& range = ranges_[stack.origin];
    Frame& frame = stack.frames.back();
    Span& span = frame.span;
    const Int128 begin_ns = frame.begin.ns, end_ns = std::max(ns, begin_ns);
    span.ending = ending == Ending::complete && ns < begin_ns ? Ending::lost : ending;
    span.whole_ns = static_cast<std::uint64_t>(std::min<Int128>(end_ns - begin_ns, ~std::uint64_t{0}));
    span.begin_ns = std::max(begin_ns, range.low);
    span.end_ns = std::max(std::min(end_ns, range.high), span.begin_ns);
    NameCell& namesakes = name_cells_[span.name_cell];
    --namesakes.open;
    namesakes.chosen -= frame.begin.is_chosen ? 1 : 0;
    --open_by_family_[track * families_ + frame.begin.family];
    --open_count_;
    if (stack.frames.size() > 1)
        stack.frames.end()[-2].span.inner_ns += span.has_time() ? span.duration_ns() : span.inner_ns;

    if (stack.has_called_mpi && is_mpi_call(frame.begin)) {
        // A call in which the job was stopped has lasted until then.
        calls_->leave(track, end_ns, span.has_time() || span.ending == Ending::unfinished);
    } else if (stack.has_called_mpi) {
        calls_->move(track, end_ns, outer_path(stack));
    }
    if (!frame.is_shown || ns > range.high) event = nullptr;
    if (frame.is_shown) {
        if (span.ending == Ending::lost) count(Fault::lost_ends, span);
        if (span.ending == Ending::across_loss) count(Fault::across_gaps, span);
        if (span.ending == Ending::unfinished && counts_unfinished_) count(Fault::unfinished, span);
        sink_.closed(span, event);
    }
    stack.frames.pop_back();
    return event != nullptr;
}

void SpanStacks::close_all(TrackId track, Int128 ns, Ending ending) {
    while (innermost(track) != nullptr) close(track, ns, ending, nullptr);
    if (track < stacks_.size()) stacks_[track].unfollowed = 0;
}

void SpanStacks::end_all(TrackId track, Int128 ns) {
    counts_unfinished_ = false;
    close_all(track, ns, Ending::unfinished);
    counts_unfinished_ = true;
}

void SpanStacks::finish(const std::vector<Int128>& last_ns) {
    for (TrackId track = 0; track < stacks_.size(); ++track) {
        // An outer span must not end before an inner one, which may be of another origin.
        Int128 ns = reader::all_time.low;
        for (const Frame& frame : stacks_[track].frames) ns = std::max(ns, last_ns[frame.begin.origin]);
        close_all(track, ns, Ending::unfinished);
    }
}

void SpanStacks::count(Fault fault, const Span& span) {
    if (span.begins_in_range && !faults_.add_another(fault))
        faults_.add(fault, names_[span.name].text, threads_.track(span.track).name);
}

}  // namespace weft::analysis
