#include "reader/parallel/second_reading.hpp"

namespace weft::reader {

// With both policies, the work is deferred if no thread can be started.
SecondReading::SecondReading(Pass& own, const Selection& selection, const SlicePlan& plan, unsigned jobs)
    : own_(own),
      selection_(selection),
      plan_(plan),
      policy_(jobs > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred) {}

void SecondReading::add(SliceBounds slice) {
    const std::uint64_t most_events = plan_.events * 3 / 2;
    collect();
    if (slice.events <= most_events && !plan_.take_in_order) {
        merge_.reset();
        return plan_.join(std::move(slice));
    }
    if (!merge_) merge_.emplace(own_, selection_, own_.problems(), &slice.start);
    for (std::uint64_t left = slice.events; left > 0;) {
        collect();
        const std::uint64_t next = left <= most_events ? left : plan_.events;
        reading_ = std::async(policy_, &SecondReading::read, this, next);
        left -= next;
        plan_.pause();
    }
}

// It has fewer events only if the files have changed.
SliceBounds SecondReading::read(std::uint64_t events) {
    SliceBounds slice;
    for (const EventView* event = nullptr; slice.events < events && (event = merge_->next()) != nullptr;) {
        const Int128 ns = *event->wide_ns();
        if (slice.events == 0) slice = {merge_->checkpoint(), {ns, ns}};
        slice.times = {std::min(slice.times.low, ns), std::max(slice.times.high, ns)};
        ++slice.events;
        if (plan_.take_in_order) plan_.take_in_order(*event);
    }
    return slice;
}

void SecondReading::collect() {
    if (!reading_.valid()) return;
    if (SliceBounds slice = reading_.get(); slice.events != 0) plan_.join(std::move(slice));
}

}  // namespace weft::reader
