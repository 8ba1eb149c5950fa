// Follows work that takes each slice stream by stream, and reads again in order those that need it: a slice whose
// events the work wants in order too, or one that has come out too large and is to be cut into several.
#pragma once

#include <functional>
#include <future>

#include "reader/order/merge.hpp"

namespace weft::reader {

// Where a slice lies, so that it can be read again.
struct SliceBounds {
    Checkpoint start;
    Range times;
    std::uint64_t events = 0;
};

struct SlicePlan {
    std::uint64_t events = 0;  // in a usual slice. None has over half as many again
    Int128 expected_ns = 0;    // how long the whole reading will be, as far as is known
    // If it is not empty, it gets all events once more, in order. That may be on a second thread.
    std::function<void(const EventView&)> take_in_order;
    // Gets the slices in order, on the caller's thread, when both are done with them. `take_in_order` rests meanwhile.
    std::function<void(SliceBounds)> join;
    // Called now and then on the caller's thread.
    std::function<void()> pause;
};

class SecondReading {
public:
    // `own` is used only by this, and by the plan's `take_in_order`.
    SecondReading(Pass& own, const Selection& selection, const SlicePlan& plan, unsigned jobs);

    // Each slice follows the last.
    void add(SliceBounds slice);
    // Joins the last slice.
    void finish() { collect(); }

private:
    SliceBounds read(std::uint64_t events);
    void collect();

    Pass& own_;
    const Selection& selection_;
    const SlicePlan& plan_;
    const std::launch policy_;
    std::optional<Merge> merge_;        // if there is one, it has come to the next slice
    std::future<SliceBounds> reading_;  // last, since its destructor waits for the thread
};

}  // namespace weft::reader
