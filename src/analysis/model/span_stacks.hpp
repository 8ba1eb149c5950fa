// The open spans of each track. They are kept as in the whole trace, and a sink is told of those that the selection
// shows, cut to its range.
#pragma once

#include "analysis/model/span_faults.hpp"
#include "analysis/model/span_names.hpp"
#include "analysis/model/threads.hpp"
#include "analysis/mpi/matcher.hpp"

namespace weft::analysis {

class SpanStacks {
public:
    // Spans that begin while this many are open are counted as Fault::over_limit, and not followed.
    static constexpr std::size_t most_open = 1'000'000;

    static constexpr std::uint32_t none = ~std::uint32_t{0};

    struct Begin {
        Int128 ns = 0;
        std::int64_t key = 0;
        TrackId track = 0;
        NameId name = 0;
        FrameId caller = no_frame;
        std::uint32_t family = 0;
        std::uint32_t origin = 0;  // of its event
        std::uint32_t losses = 0;  // so far, by whatever count its maker keeps
        std::int32_t rank = -1;    // if it may be an MPI call
        SpanKind kind = SpanKind::running;
        bool is_chosen = true;  // by all of the selection but its range
        bool is_in_chosen_stream = true;
    };
    struct Frame {
        Begin begin;
        Span span;
        std::uint32_t outer = none;  // the frame around it; or the next free one
        bool is_shown = false;
    };

    // `ranges` are by origin. `calls` may be null; otherwise it is told of MPI calls, and of the spans around them.
    SpanStacks(const Threads& threads, SpanNames& names, CallPaths& paths, Sink& sink, const std::vector<Range>& ranges,
               std::size_t families, MessageMatcher* calls);

    // Null if none is open. Valid until a span is opened or closed.
    const Frame* innermost(TrackId track) const {
        return track < stacks_.size() && stacks_[track].depth != 0 ? &frames_[stacks_[track].innermost] : nullptr;
    }
    bool has_name_open(TrackId track, SpanKind kind, NameId name) const;
    bool has_family_open(TrackId track, std::uint32_t family) const {
        return innermost(track) != nullptr && open_by_family_[track * families_ + family] != 0;
    }
    // It looks at the innermost few only, so that no trace can make this quadratic.
    bool has_key_open(TrackId track, std::uint32_t family, std::int64_t key) const;
    // Ends the track's innermost span if it was over the limit, and says whether it was.
    bool end_unfollowed(TrackId track) {
        const bool has_one = track < stacks_.size() && stacks_[track].unfollowed != 0;
        if (has_one) [[unlikely]]
            --stacks_[track].unfollowed;
        return has_one;
    }
    // Of the innermost span, which is about to be closed.
    void set_error(TrackId track, std::uint16_t error) { frames_[stacks_[track].innermost].span.error = error; }
    bool is_full() const { return open_count_ >= most_open; }

    // `event` is null unless it is the span's own begin or end. Each says whether the sink was given the event.
    bool open(const Begin& begin, const EventView* event);
    bool close(TrackId track, Int128 ns, Span::Ending ending, const EventView* event);
    // For a thread or a program that has ended, which is no fault; or else for the reason that `ending` gives.
    void end_all(TrackId track, Int128 ns);
    void close_all(TrackId track, Int128 ns, Span::Ending ending);
    // Each at the last time of its origin. None may be opened afterwards.
    void finish(const std::vector<Int128>& last_ns);

    // Once time has come to the begin of a range, the spans that are open then are shown.
    void pass_time(Int128 ns) {
        if (ns >= next_range_ns_) [[unlikely]]
            enter_ranges(ns);
    }

    // Time starts again before all ranges: for all tracks, or else for those that get their first span from now on.
    void turn_time_back(bool for_all_tracks);

    SpanFaults& faults() { return faults_; }

private:
    struct Stack {
        std::uint64_t unfollowed = 0;  // over the limit, and so inside all the frames
        std::uint32_t innermost = none, depth = 0;
        std::uint32_t origin = 0;
        ThreadId thread = no_thread;
        bool has_called_mpi = false;
    };
    // For a name in one place on one track. That of an outermost span also counts all the track's spans of its name.
    struct Cell {
        static constexpr PathId path_is_due = Path::none - 1;

        PathId path = Path::none;
        std::uint32_t name_cell = 0;
        std::uint32_t open = 0, chosen = 0;
    };
    // Two halves, so that an entry needs no padding.
    struct CellKey {
        bool operator==(const CellKey&) const = default;

        std::uint32_t place = 0;
        NameId name = 0;
    };
    struct CellHash {
        std::size_t operator()(CellKey key) const { return MixingHash{}(pair_key(key.place, key.name)); }
    };
    using CellNumbers = tsl::robin_map<CellKey, std::uint32_t, CellHash>;

    Stack& stack_of(TrackId track) { return track < stacks_.size() ? stacks_[track] : add_stacks_up_to(track); }
    Stack& add_stacks_up_to(TrackId track);
    std::uint32_t cell_of(const Stack& stack, const Begin& begin);
    std::uint32_t cell_of_call(const Stack& stack, const Begin& begin, CallSiteId site);
    std::uint32_t add_cell(const Stack& stack, const Begin& begin, CellKey key);
    Frame& push_frame(Stack& stack);
    bool is_mpi_call(const Begin& begin) const { return begin.rank >= 0 && names_[begin.name].is_mpi_call; }
    PathId outer_path(const Frame& frame) const {
        return frame.outer != none ? frames_[frame.outer].span.path : Path::none;
    }
    void enter_ranges(Int128 ns);
    bool show(Frame& frame, const Range& range, const EventView* event);
    void count(Fault fault, const Span& span);

    const Threads& threads_;
    SpanNames& names_;
    CallPaths& paths_;
    Sink& sink_;
    const std::vector<Range>& ranges_;
    std::size_t families_;
    MessageMatcher* calls_;

    // The frames of all tracks. The last to be freed is the first to be used again, so few are touched.
    std::vector<Frame> frames_;
    std::uint32_t first_free_ = none;
    std::vector<Stack> stacks_;                  // by track
    std::vector<std::uint8_t> has_range_begun_;  // by origin
    Int128 next_range_ns_ = 0;
    std::size_t first_timed_stack_ = 0;  // time does not pass for those before it
    std::size_t open_count_ = 0;
    std::uint64_t last_id_ = 0;
    bool counts_unfinished_ = true;
    std::vector<std::uint32_t> open_by_family_;  // by track, then by family
    // By kind, so that the few cells of interrupts are not scattered among those of all threads.
    std::array<CellNumbers, span_kind_count> cell_numbers_;
    FlatMap<std::uint64_t, std::uint32_t> cells_of_calls_;  // by track and path, since call sites may share one
    std::vector<Cell> cells_;
    SpanFaults faults_;
};

}  // namespace weft::analysis
