// Hands slices to the threads that work on them, and keeps their results in order. One thread cuts them all from one
// merge, so that the cursors stay in its cache.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "reader/parallel/slice.hpp"

namespace weft::reader {

class SliceQueue {
public:
    // Thrown by any call that would wait, once abandon() has been called.
    struct Abandoned {};

    static constexpr std::uint64_t no_checkpoints = ~std::uint64_t{0};

    // The first slice has a checkpoint, and then the first that starts `checkpoint_events` after the last.
    SliceQueue(std::size_t streams, std::size_t most_ready, std::uint64_t checkpoint_events = no_checkpoints)
        : most_ready_(most_ready), checkpoint_events_(checkpoint_events), packets_(streams) {}

    // These four are for the merging thread. merge_some() returns when enough slices are ready, and merge_all() after
    // the last event.
    void merge_some(Merge& merge);
    void merge_all(Merge& merge);
    // The slice that is being filled takes these along. It is handed on early if they pile up.
    void note_problem(Problem problem);
    void note_read(std::size_t bytes);

    // Waits for the next slice. Null at the end.
    Slice* take();
    // Returns when all earlier slices have been given back.
    void await_turn(const Slice& slice);
    // In its turn.
    void give_back(Slice& slice);
    void abandon();

    // Once all is merged.
    std::uint64_t events() const { return events_; }

private:
    using Lock = std::unique_lock<std::mutex>;
    struct Packet {
        std::uint64_t serial = 0;
        std::shared_ptr<const detail::PacketState> copy;
    };

    template <typename Condition>
    void wait(Lock& lock, const Condition& holds);
    bool merge_slice(Merge& merge);
    void start_slice();
    void hand_on(bool is_last);

    const std::size_t most_ready_;
    const std::uint64_t checkpoint_events_;

    // The merging thread's.
    std::vector<Packet> packets_;  // by stream, its latest
    std::deque<Slice> all_slices_;
    Slice* filling_ = nullptr;
    std::uint64_t slices_ = 0, events_ = 0;
    std::optional<std::uint64_t> checkpoint_event_;  // the number of the last that has one
    std::optional<Slice::Time> last_time_;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Slice*> ready_;
    std::vector<Slice*> spare_;
    std::uint64_t turn_ = 0;
    bool has_more_ = true, is_abandoned_ = false;
};

// One thread's share of the slices.
class Slices {
public:
    // With a merge, this is the merging thread, which works on a slice whenever it is ahead.
    Slices(SliceQueue& queue, Merge* merge) : queue_(queue), merge_(merge) {}

    // Ends the turn of the last slice, and takes another. Null at the end.
    const Slice* next();
    // Returns when all earlier slices are done with. No later one's turn comes before the next call of next().
    void await_turn() { queue_.await_turn(*slice_); }

private:
    SliceQueue& queue_;
    Merge* merge_;
    Slice* slice_ = nullptr;
};

}  // namespace weft::reader
