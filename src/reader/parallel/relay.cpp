#include "reader/parallel/relay.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "support/workers.hpp"

namespace weft::reader {

struct OrderedWorker::Relay {
    struct Abandoned {};  // since another thread has failed
    using Lock = std::unique_lock<std::mutex>;

    template <typename Condition>
    void wait(Lock& lock, const Condition& holds) {
        changed.wait(lock, [&] { return has_failed || holds(); });
        if (has_failed) throw Abandoned{};
    }

    // Unlocks meanwhile.
    void merge_a_batch(Lock& lock) {
        if (spare.empty()) spare.push_back(&all_batches.emplace_back());
        Batch& batch = *spare.back();
        spare.pop_back();
        lock.unlock();
        const bool goes_on = batch.events.fill(reader, packets);
        const std::span<const EventView> merged = batch.events.events();
        events += merged.size();
        batch.turn = batches++;
        batch.time_before = last_time;
        // Events without a time all come first.
        if (const std::optional<Int128> ns = merged.empty() ? std::nullopt : merged.back().wide_ns())
            last_time = {*ns, merged.back().cycles()};
        lock.lock();
        has_more = goes_on;
        ready.push_back(&batch);
        changed.notify_all();
    }

    // The merging thread's.
    Reader& reader;
    const std::size_t most_ready;
    EventBatch::Packets packets = EventBatch::Packets(reader.streams().size());
    std::uint64_t batches = 0, events = 0;
    std::optional<Time> last_time;
    std::deque<Batch> all_batches;

    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Batch*> ready;
    std::vector<Batch*> spare;
    std::uint64_t turn = 0;
    bool has_more = true, has_failed = false;
};

std::uint64_t OrderedWorker::run(Reader& reader, unsigned jobs, const std::function<void(OrderedWorker&)>& work) {
    // The merge is an eighth of the work or more, so further threads would only take memory.
    constexpr unsigned most_useful_jobs = 8;
    const unsigned threads = std::clamp(jobs, 1U, most_useful_jobs);
    Relay relay{reader, 2 * threads - 1};
    const std::thread::id caller = std::this_thread::get_id();
    run_workers(threads, [&] {
        try {
            OrderedWorker worker{relay, std::this_thread::get_id() == caller};
            work(worker);
        } catch (const Relay::Abandoned&) {
            return;
        } catch (...) {
            const Relay::Lock lock{relay.mutex};
            relay.has_failed = true;
            relay.changed.notify_all();
            throw;
        }
    });
    return relay.events;
}

bool OrderedWorker::take() {
    if (batch_ != nullptr) await_turn();
    Relay::Lock lock{relay_.mutex};
    if (batch_ != nullptr) {
        relay_.spare.push_back(std::exchange(batch_, nullptr));
        ++relay_.turn;
        relay_.changed.notify_all();
    }
    while (merges_ && relay_.has_more && !relay_.has_failed && relay_.ready.size() < relay_.most_ready)
        relay_.merge_a_batch(lock);
    relay_.wait(lock, [this] { return !relay_.ready.empty() || !relay_.has_more; });
    if (relay_.ready.empty()) return false;
    batch_ = relay_.ready.front();
    relay_.ready.pop_front();
    return true;
}

void OrderedWorker::await_turn() {
    Relay::Lock lock{relay_.mutex};
    relay_.wait(lock, [this] { return relay_.turn == batch_->turn; });
}

}  // namespace weft::reader
