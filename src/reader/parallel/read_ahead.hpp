// Merges and decodes on a second thread, for work that must take all events in turn. The caller's pass gets each
// problem between the same two events as it would without that thread, and its hook is called on the caller's thread.
#pragma once

#include <exception>
#include <thread>

#include "reader/parallel/slice_queue.hpp"

namespace weft::reader {

class ReadAhead {
public:
    // `checkpoint_events` is as for a SliceQueue.
    ReadAhead(Pass& pass, const Selection& selection, std::uint64_t checkpoint_events);
    ReadAhead(const ReadAhead&) = delete;
    ReadAhead& operator=(const ReadAhead&) = delete;
    ~ReadAhead() { queue_.abandon(); }

    // False if the system gives no further thread.
    bool start();
    // Valid until the next call. Empty at the end. Rethrows what has ended the reading.
    std::span<const EventView> next();
    // Of the first of those events, if it has one.
    std::optional<Checkpoint> take_checkpoint() { return std::exchange(slice_->checkpoint(), std::nullopt); }

private:
    void merge();
    bool take_slice();

    Pass& pass_;
    Pass own_;
    Merge merge_;
    SliceQueue queue_;
    std::exception_ptr failure_;

    Slice* slice_ = nullptr;
    std::size_t events_given_ = 0, problems_given_ = 0;  // of that slice

    std::jthread thread_;  // last, since its destructor waits for it
};

}  // namespace weft::reader
