// Work on the merged events that must come out in their order, on several cores. One thread merges them into batches,
// so that the cursors stay in its cache. All work on those side by side, the merging one whenever it is ahead, and hand
// in their results in the order of the batches.
#pragma once

#include <weft/reader.hpp>

#include <functional>
#include <memory>
#include <optional>

#include "reader/parallel/event_batch.hpp"

namespace weft::reader {

// One thread's place in the relay.
class OrderedWorker {
public:
    using Time = std::pair<Int128, std::uint64_t>;  // in nanoseconds and in cycles

    // Calls `work` on up to `jobs` threads, and returns the number of events. If one throws, the others are ended.
    static std::uint64_t run(Reader& reader, unsigned jobs, const std::function<void(OrderedWorker&)>& work);

    // Ends the turn of the last batch, and takes another. False at the end.
    bool take();
    std::span<const EventView> events() const { return batch_->events.events(); }
    // Of the last event before these that has one.
    const std::optional<Time>& time_before() const { return batch_->time_before; }
    // Returns when all earlier batches are done with. No later one's turn comes before the next take().
    void await_turn();

private:
    struct Batch {
        EventBatch events;
        std::uint64_t turn = 0;
        std::optional<Time> time_before;
    };
    struct Relay;

    OrderedWorker(Relay& relay, bool merges) : relay_(relay), merges_(merges) {}

    Relay& relay_;
    bool merges_;
    Batch* batch_ = nullptr;
};

}  // namespace weft::reader
