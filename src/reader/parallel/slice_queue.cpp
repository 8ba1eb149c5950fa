#include "reader/parallel/slice_queue.hpp"

#include <utility>

namespace weft::reader {

template <typename Condition>
void SliceQueue::wait(Lock& lock, const Condition& holds) {
    changed_.wait(lock, [&] { return is_abandoned_ || holds(); });
    if (is_abandoned_) throw Abandoned{};
}

void SliceQueue::start_slice() {
    {
        Lock lock{mutex_};
        wait(lock, [this] { return ready_.size() < most_ready_; });
        if (spare_.empty()) spare_.push_back(&all_slices_.emplace_back());
        filling_ = spare_.back();
        spare_.pop_back();
    }
    filling_->clear();
    filling_->number_ = slices_++;
    filling_->time_before_ = last_time_;
}

void SliceQueue::hand_on(bool is_last) {
    const std::span<const EventView> events = filling_->events();
    events_ += events.size();
    // Events without a time all come first.
    if (const std::optional<Int128> ns = events.empty() ? std::nullopt : events.back().wide_ns())
        last_time_ = {*ns, events.back().cycles()};
    {
        const Lock lock{mutex_};
        has_more_ = !is_last;
        ready_.push_back(std::exchange(filling_, nullptr));
    }
    changed_.notify_all();
}

// Says whether there may be more. The notes that come during Merge::next() can replace the slice.
bool SliceQueue::merge_slice(Merge& merge) {
    start_slice();
    while (const EventView* event = merge.next()) {
        Slice& slice = *filling_;
        if (slice.count_ == 0 && checkpoint_events_ != no_checkpoints &&
            (!checkpoint_event_ || events_ - *checkpoint_event_ >= checkpoint_events_)) [[unlikely]] {
            slice.checkpoint_ = merge.checkpoint();
            checkpoint_event_ = events_;
        }
        Packet& packet = packets_[event->stream_index()];
        if (const detail::PacketState& original = *event->state().packet; packet.serial != original.serial)
            [[unlikely]] {
            packet.serial = original.serial;
            slice.ended_packets_.push_back(std::exchange(packet.copy, copy_of(original)));
        }
        if (!slice.add(*event, packet.copy.get())) {
            hand_on(false);
            return true;
        }
    }
    hand_on(true);
    return false;
}

void SliceQueue::merge_some(Merge& merge) {
    const auto wants_more = [this] {
        const Lock lock{mutex_};
        return has_more_ && ready_.size() < most_ready_;
    };
    while (wants_more()) merge_slice(merge);
}

void SliceQueue::merge_all(Merge& merge) {
    while (merge_slice(merge)) {
    }
}

void SliceQueue::note_problem(Problem problem) {
    constexpr std::size_t most_problems = 256;
    filling_->problems_.push_back({filling_->count_, std::move(problem)});
    if (filling_->problems_.size() < most_problems) return;
    hand_on(false);
    start_slice();
}

// A selection may leave few events, and the work must still show its progress and be able to stop.
void SliceQueue::note_read(std::size_t bytes) {
    constexpr std::size_t most_bytes = 4 << 20;
    if ((filling_->bytes_read_ += bytes) < most_bytes) return;
    hand_on(false);
    start_slice();
}

Slice* SliceQueue::take() {
    Lock lock{mutex_};
    wait(lock, [this] { return !ready_.empty() || !has_more_; });
    if (ready_.empty()) return nullptr;
    Slice* const slice = ready_.front();
    ready_.pop_front();
    return slice;
}

void SliceQueue::await_turn(const Slice& slice) {
    Lock lock{mutex_};
    wait(lock, [&] { return turn_ == slice.number_; });
}

void SliceQueue::give_back(Slice& slice) {
    await_turn(slice);
    {
        const Lock lock{mutex_};
        spare_.push_back(&slice);
        ++turn_;
    }
    changed_.notify_all();
}

void SliceQueue::abandon() {
    const Lock lock{mutex_};
    is_abandoned_ = true;
    changed_.notify_all();
}

const Slice* Slices::next() {
    if (slice_ != nullptr) queue_.give_back(*std::exchange(slice_, nullptr));
    if (merge_ != nullptr) queue_.merge_some(*merge_);
    return slice_ = queue_.take();
}

}  // namespace weft::reader
