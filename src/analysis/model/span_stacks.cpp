#include "analysis/model/span_stacks.hpp"

#include <utility>

#include "reader/select/selector.hpp"

namespace weft::analysis {

using Ending = Span::Ending;

namespace {

// The place of a span is the cell of the span around it, or else its track with one of these.
constexpr std::uint32_t outermost_place = 2U << 30, pathless_place = 3U << 30;

}  // namespace

SpanStacks::SpanStacks(const Threads& threads, SpanNames& names, CallPaths& paths, Sink& sink,
                       const std::vector<Range>& ranges, std::size_t families, MessageMatcher* calls)
    : threads_(threads),
      names_(names),
      paths_(paths),
      sink_(sink),
      ranges_(ranges),
      families_(families),
      calls_(calls),
      has_range_begun_(ranges.size()) {
    enter_ranges(reader::all_time.low);
}

SpanStacks::Stack& SpanStacks::add_stacks_up_to(TrackId track) {
    while (track >= stacks_.size()) {
        const Track& next = threads_.unnamed_track(static_cast<TrackId>(stacks_.size()));
        stacks_.push_back({.origin = next.origin, .thread = next.thread.value_or(no_thread)});
    }
    open_by_family_.resize(stacks_.size() * families_);
    return stacks_[track];
}

bool SpanStacks::has_name_open(TrackId track, SpanKind kind, NameId name) const {
    const auto& numbers = cell_numbers_[static_cast<std::size_t>(kind)];
    const auto cell = numbers.find({track | outermost_place, name});
    return cell != numbers.end() && cells_[cell->second].open != 0;
}

bool SpanStacks::has_key_open(TrackId track, std::uint32_t family, std::int64_t key) const {
    constexpr std::uint32_t most_searched = 64;
    if (!has_family_open(track, family)) return false;
    std::uint32_t index = stacks_[track].innermost;
    for (std::uint32_t left = std::min(stacks_[track].depth, most_searched); left > 0; --left) {
        const Frame& frame = frames_[index];
        if (frame.begin.family == family && frame.begin.key == key) return true;
        index = frame.outer;
    }
    return false;
}

// One look-up gives all of a span's numbers. A track without a thread has no paths, and so one cell for each name.
std::uint32_t SpanStacks::cell_of(const Stack& stack, const Begin& begin) {
    CellKey key{begin.track | outermost_place, begin.name};
    if (stack.depth != 0 && stack.thread != no_thread) {
        const Span& outer = frames_[stack.innermost].span;
        const bool has_path = outer.path != Path::none && stack.depth < SpanNames::deepest_path;
        key.place = has_path ? outer.path_cell : begin.track | pathless_place;
    }
    const auto& numbers = cell_numbers_[static_cast<std::size_t>(begin.kind)];
    const auto known = numbers.find(key);
    const std::uint32_t number = known != numbers.end() ? known->second : add_cell(stack, begin, key);
    if (PathId& path = cells_[number].path; path == Cell::path_is_due) [[unlikely]]
        path = names_.intern({stack.depth != 0 ? frames_[stack.innermost].span.path : Path::none, begin.name});
    return number;
}

// Like cell_of(), for a span whose callers are known. In its path, they lie between it and the span around it.
std::uint32_t SpanStacks::cell_of_call(const Stack& stack, const Begin& begin, CallSiteId site) {
    const Span* outer = stack.depth != 0 ? &frames_[stack.innermost].span : nullptr;
    const bool has_path = stack.thread != no_thread && stack.depth < SpanNames::deepest_path;
    if (!has_path || (outer != nullptr && outer->path == Path::none)) return cell_of(stack, begin);
    CellNumbers& numbers = cell_numbers_[static_cast<std::size_t>(SpanKind::frame)];
    const CellKey key{outer != nullptr ? outer->path_cell : begin.track | outermost_place, site};
    if (const auto known = numbers.find(key); known != numbers.end()) return known->second;

    const PathId outer_path = outer != nullptr ? outer->path : Path::none;
    const PathId callers = paths_.path_of(outer_path, begin.caller);
    if (callers == outer_path) return numbers[key] = cell_of(stack, begin);
    const PathId path = names_.intern({callers, begin.name});
    if (path == Path::none) return cell_of(stack, begin);
    const std::uint32_t name_cell = add_cell(stack, begin, {begin.track | outermost_place, begin.name});
    const auto [entry, is_new] = cells_of_calls_.try_emplace(pair_key(begin.track, path), cells_.size());
    if (is_new) cells_.push_back({path, name_cell});
    return numbers[key] = entry->second;
}

// A cell gets its path with its first span, since that of a name may never have one.
std::uint32_t SpanStacks::add_cell(const Stack& stack, const Begin& begin, CellKey key) {
    const auto find_or_add = [&](CellKey wanted) {
        const auto [entry, is_new] =
            cell_numbers_[static_cast<std::size_t>(begin.kind)].try_emplace(wanted, cells_.size());
        const bool has_path = stack.thread != no_thread && wanted.place != (begin.track | pathless_place);
        if (is_new) cells_.push_back({has_path ? Cell::path_is_due : Path::none, entry->second});
        return entry->second;
    };
    const CellKey name_key{begin.track | outermost_place, key.name};
    const std::uint32_t name_cell = find_or_add(name_key), number = key == name_key ? name_cell : find_or_add(key);
    cells_[number].name_cell = name_cell;
    return number;
}

SpanStacks::Frame& SpanStacks::push_frame(Stack& stack) {
    if (first_free_ == none) [[unlikely]] {
        first_free_ = static_cast<std::uint32_t>(frames_.size());
        frames_.emplace_back();
    }
    const std::uint32_t index = first_free_;
    Frame& frame = frames_[index];
    first_free_ = std::exchange(frame.outer, std::exchange(stack.innermost, index));
    ++stack.depth;
    return frame;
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
    const CallSiteId site = paths_.site_of(begin.name, begin.caller);
    const std::uint32_t cell = begin.caller != no_frame ? cell_of_call(stack, begin, site) : cell_of(stack, begin);
    Cell& namesakes = cells_[cells_[cell].name_cell];
    Frame& frame = push_frame(stack);
    frame.begin = begin;
    frame.is_shown = false;
    Span& span = frame.span;
    span.begin_ns = span.end_ns = 0;
    span.whole_ns = span.inner_ns = span.parent = span.depth = 0;
    span.id = ++last_id_;
    span.key = begin.key;
    span.name = begin.name;
    span.caller = begin.caller;
    span.track = begin.track;
    span.thread = stack.thread;
    span.origin = begin.origin;
    span.path = cells_[cell].path;
    span.name_cell = cells_[cell].name_cell;
    span.path_cell = cell;
    span.recursion = namesakes.chosen;
    span.error = 0;
    span.kind = begin.kind;
    span.ending = Ending::complete;
    if (frame.outer != none) {
        const Frame& outer = frames_[frame.outer];
        span.parent = outer.begin.is_chosen ? outer.span.id : outer.span.parent;
        span.depth = outer.span.depth + (outer.begin.is_chosen ? 1 : 0);
    }
    ++namesakes.open;
    namesakes.chosen += begin.is_chosen ? 1 : 0;
    ++open_by_family_[begin.track * families_ + begin.family];
    ++open_count_;

    if (calls_ != nullptr && is_mpi_call(begin)) {
        stack.has_called_mpi = true;
        calls_->enter({{begin.origin, begin.rank},
                       begin.track,
                       begin.name,
                       site,
                       outer_path(frame),
                       begin.ns,
                       begin.is_chosen,
                       begin.is_in_chosen_stream});
    } else if (stack.has_called_mpi) {
        calls_->move(begin.track, begin.ns, span.path);
    }
    return has_range_begun_[stack.origin] != 0 && show(frame, range, event);
}

bool SpanStacks::show(Frame& frame, const Range& range, const EventView* event) {
    if (frame.is_shown || !frame.begin.is_chosen || frame.begin.ns > range.high) return false;
    frame.is_shown = true;
    frame.span.begins_in_range = frame.begin.ns >= range.low;
    frame.span.begin_ns = frame.span.end_ns = std::max(frame.begin.ns, range.low);
    if (!frame.span.begins_in_range) event = nullptr;
    sink_.opened(frame.span, event);
    return event != nullptr;
}

void SpanStacks::turn_time_back(bool for_all_tracks) {
    first_timed_stack_ = for_all_tracks ? 0 : stacks_.size();
    std::ranges::fill(has_range_begun_, 0);
    enter_ranges(reader::all_time.low);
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
    for (const Stack& stack : std::span{stacks_}.subspan(first_timed_stack_)) {
        if (has_range_begun_[stack.origin] == had_begun[stack.origin]) continue;
        std::vector<std::uint32_t> open;  // from the inside out
        for (std::uint32_t index = stack.innermost; index != none; index = frames_[index].outer) open.push_back(index);
        for (; !open.empty(); open.pop_back()) show(frames_[open.back()], ranges_[stack.origin], nullptr);
    }
}

bool SpanStacks::close(TrackId track, Int128 ns, Ending ending, const EventView* event) {
    Stack& stack = stacks_[track];
    const Range& range = ranges_[stack.origin];
    Frame& frame = frames_[stack.innermost];
    Span& span = frame.span;
    const Int128 begin_ns = frame.begin.ns, end_ns = std::max(ns, begin_ns);
    span.ending = ending == Ending::complete && ns < begin_ns ? Ending::lost : ending;
    span.whole_ns = static_cast<std::uint64_t>(std::min<Int128>(end_ns - begin_ns, ~std::uint64_t{0}));
    span.begin_ns = std::max(begin_ns, range.low);
    span.end_ns = std::max(std::min(end_ns, range.high), span.begin_ns);
    Cell& namesakes = cells_[span.name_cell];
    --namesakes.open;
    namesakes.chosen -= frame.begin.is_chosen ? 1 : 0;
    --open_by_family_[track * families_ + frame.begin.family];
    --open_count_;
    if (frame.outer != none) frames_[frame.outer].span.inner_ns += span.has_time() ? span.duration_ns() : span.inner_ns;

    if (stack.has_called_mpi && is_mpi_call(frame.begin)) {
        // A call in which the job was stopped has lasted until then.
        calls_->leave(track, end_ns, span.has_time() || span.ending == Ending::unfinished);
    } else if (stack.has_called_mpi) {
        calls_->move(track, end_ns, outer_path(frame));
    }
    if (!frame.is_shown || ns > range.high) event = nullptr;
    if (frame.is_shown) {
        if (span.ending == Ending::lost) count(Fault::lost_ends, span);
        if (span.ending == Ending::across_loss) count(Fault::across_gaps, span);
        if (span.ending == Ending::unfinished && counts_unfinished_) count(Fault::unfinished, span);
        sink_.closed(span, event);
    }
    const std::uint32_t outer = std::exchange(frame.outer, first_free_);
    first_free_ = std::exchange(stack.innermost, outer);
    --stack.depth;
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
        for (std::uint32_t index = stacks_[track].innermost; index != none; index = frames_[index].outer)
            ns = std::max(ns, last_ns[frames_[index].begin.origin]);
        close_all(track, ns, Ending::unfinished);
    }
    // A sink's results can then have this memory.
    for (auto& numbers : cell_numbers_) numbers = CellNumbers{};
    cells_ = std::vector<Cell>{};
}

void SpanStacks::count(Fault fault, const Span& span) {
    if (!span.begins_in_range || faults_.add_another(fault)) return;
    std::string name = names_[span.name].text;
    if (span.kind == SpanKind::running) {  // see Needs::names_of_turns
        const Thread& thread = threads_[static_cast<ThreadId>(span.key)];
        name = fmt::format("{} [{}]", thread.name.empty() ? "thread" : thread.name, thread.id.value_or(0));
    }
    faults_.add(fault, name, threads_.track(span.track).name);
}

}  // namespace weft::analysis
