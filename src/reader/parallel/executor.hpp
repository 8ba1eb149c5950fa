// Runs the work on a trace on several cores. The work says which order it needs its events in, and the executor divides
// it as far as that allows. Neither the results nor the problems depend on the number of cores.
//
// Each call returns when all is done, and rethrows the first exception of the work or of the pass's hook.
#pragma once

#include <atomic>
#include <deque>
#include <functional>

#include "reader/parallel/piece.hpp"
#include "reader/parallel/read_ahead.hpp"
#include "reader/parallel/second_reading.hpp"

namespace weft::reader {

// A checkpoint is taken at the first event, and then after at least this many more.
struct Checkpoints {
    std::uint64_t events = SliceQueue::no_checkpoints;
    std::function<void(Checkpoint)> take;  // before its event is taken
};

class Executor {
public:
    Executor(Pass& pass, unsigned jobs) : pass_(pass), jobs_(std::max(jobs, 1U)) {}

    // Called on any thread, with a pass of its own that lasts as long as the executor. Tasks are numbered from 0 in the
    // order of the streams, so that their results can be joined in order. The selection must take whole streams.
    using PieceWork = std::function<void(Pass& own, std::size_t task, std::span<Piece> pieces)>;

    // No order. A stream may be cut between tasks. Problems go to each piece's own log.
    void in_any_order(const PieceWork& work);
    // Each stream whole, but no order between streams. Problems go to the task's pass.
    void by_stream(const PieceWork& work);
    std::size_t tasks_by_stream() const;
    // Within a task of those two: returns when all earlier tasks have ended. What it does from then on happens in the
    // same order as on one core.
    void await_earlier_tasks(std::size_t task) const;

    // The order of time, for work on one slice that needs nothing of the others but Slice::time_before(). `work` is
    // called once on each thread, takes slices until there are none, and hands in the result of each in its turn. It
    // must not depend on where they are cut. Returns the number of events.
    std::uint64_t by_slice(const std::function<void(Slices&)>& work);

    // The order of time, for work that carries a state from each event to the next. `take` gets the events that `merge`
    // would give, on the caller's thread. The merge must be one of the pass, and is of no use afterwards.
    template <typename Take>
    void in_sequence(Merge& merge, const Take& take, const Checkpoints& checkpoints = {});

    // The events of one stream that were taken in a row.
    struct Run {
        std::uint64_t events = 1;
        Int128 last_ns = 0;
    };
    // Slices in the order of time, but each stream by stream, which spares the merge and keeps a stream's state in the
    // cache. `take` is called on the caller's thread with an event, may go on with Merge::take_run(), and returns a
    // Run. All streams must have a clock. `second` is the pass in which the plan's `take_in_order` reads.
    template <typename Take>
    void by_slice_and_stream(Merge& merge, const Take& take, Pass& second, const SlicePlan& plan);

private:
    struct Task {
        std::vector<Piece> pieces;
        std::unique_ptr<Pass> own;
        std::atomic<bool> has_ended = false;  // or failed
    };

    void run_tasks(const PieceWork& work);
    void report_tasks();
    void report(std::span<Piece* const> pieces_of_lane);
    static Int128 next_width_ns(Int128 width_ns, const SliceBounds& slice, Int128 whole_ns, const SlicePlan& plan);

    Pass& pass_;
    unsigned jobs_;
    std::deque<Task> tasks_;
};

template <typename Take>
void Executor::in_sequence(Merge& merge, const Take& take, const Checkpoints& checkpoints) {
    if (jobs_ > 1 && !merge.has_started()) {
        if (ReadAhead ahead{pass_, merge.selection(), checkpoints.events}; ahead.start()) {
            for (std::span<const EventView> events; !(events = ahead.next()).empty();) {
                if (std::optional<Checkpoint> start = ahead.take_checkpoint()) checkpoints.take(std::move(*start));
                for (const EventView& event : events) {
                    // They come from another core's cache.
                    __builtin_prefetch(reinterpret_cast<const char*>(&event) + 16 * sizeof event);
                    __builtin_prefetch(reinterpret_cast<const char*>(event.state().frame) + 1024);
                    __builtin_prefetch(reinterpret_cast<const char*>(event.state().frame) + 1088);
                    take(event);
                }
            }
            return;
        }
    }
    for (std::uint64_t left = checkpoints.take ? 0 : checkpoints.events; const EventView* event = merge.next();
         --left) {
        if (left == 0) [[unlikely]] {
            checkpoints.take(merge.checkpoint());
            left = checkpoints.events;
        }
        take(*event);
    }
}

template <typename Take>
void Executor::by_slice_and_stream(Merge& merge, const Take& take, Pass& second, const SlicePlan& plan) {
    constexpr std::uint64_t events_between_pauses = 4096;
    SecondReading in_order{second, merge.selection(), plan, jobs_};
    const EventView* event = merge.next();
    const Int128 first_ns = event != nullptr ? *event->wide_ns() : 0;
    for (Int128 width_ns = 1000; event != nullptr;) {
        const Int128 begin_ns = *event->wide_ns(), end_ns = begin_ns + width_ns;
        SliceBounds slice{merge.checkpoint(), {begin_ns, begin_ns}};
        merge.loosen_before(end_ns);
        std::uint64_t next_pause = events_between_pauses;
        for (Int128 ns = 0; event != nullptr && (ns = *event->wide_ns()) < end_ns; event = merge.next()) {
            const Run run = take(*event);
            slice.times = {std::min(slice.times.low, ns), std::max(slice.times.high, run.last_ns)};
            if ((slice.events += run.events) < next_pause) continue;
            next_pause = slice.events + events_between_pauses;
            plan.pause();
        }
        width_ns = next_width_ns(width_ns, slice, slice.times.high - first_ns, plan);
        in_order.add(std::move(slice));
    }
    in_order.finish();
}

}  // namespace weft::reader
