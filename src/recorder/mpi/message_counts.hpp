// How many messages a rank has sent and received on each route. With these numbers, a reader can pair the messages that
// follow a loss of events.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "call.hpp"

namespace weft::mpi {

class MessageCounts {
public:
    // Both give the message's number, from 1; or 0 if it is not counted.
    std::uint32_t count_send(const Envelope& to) { return add(to, &Route::sent, 1); }
    std::uint32_t count_receive(const Envelope& from) { return knows_receives_ ? add(from, &Route::received, 1) : 0; }
    void take_back_send(const Envelope& to) { add(to, &Route::sent, ~std::uint32_t{0}); }
    // A message has been taken, and nobody will tell from which route.
    void lose_count_of_receives() { knows_receives_ = false; }

    // Says how many receives were pending before this one.
    std::uint16_t post() { return static_cast<std::uint16_t>(add_pending(1)); }
    void end_post() { add_pending(~std::uint32_t{0}); }

private:
    // A program may use a new tag for each message.
    static constexpr std::size_t most_routes = 1 << 18;

    struct Route {
        Envelope envelope;  // a free slot has the peer `any`
        std::uint32_t sent = 0, received = 0;
    };

    std::uint32_t add_pending(std::uint32_t step) {
        if (has_concurrent_calls) return pending_.fetch_add(step, std::memory_order_relaxed);
        const std::uint32_t before = pending_.load(std::memory_order_relaxed);
        pending_.store(before + step, std::memory_order_relaxed);
        return before;
    }

    std::uint32_t add(const Envelope& envelope, std::uint32_t Route::*count, std::uint32_t step) {
        return has_concurrent_calls ? add_locked(envelope, count, step) : add_alone(envelope, count, step);
    }

    [[gnu::noinline]] std::uint32_t add_locked(Envelope envelope, std::uint32_t Route::*count, std::uint32_t step) {
        const std::lock_guard lock{mutex_};
        return add_alone(envelope, count, step);
    }

    std::uint32_t add_alone(const Envelope& envelope, std::uint32_t Route::*count, std::uint32_t step) {
        Route* route = &find(envelope);
        if (route->envelope.peer == any) [[unlikely]]
            route = insert(envelope);
        return route != nullptr ? route->*count += step : 0;
    }

    Route& find(const Envelope& envelope) {
        // The fractions of the golden ratio and of the roots of 2 and 3. With these, neighbours seldom share a slot.
        const std::uint64_t hash = static_cast<std::uint32_t>(envelope.tag) * 0x9E3779B97F4A7C15 +
                                   static_cast<std::uint32_t>(envelope.peer) * std::uint64_t{0x6A09E667F3BCC909} +
                                   envelope.communicator * 0xBB67AE8584CAA73B;
        for (std::size_t at = (hash >> 32) * size_ >> 32;; ++at) {
            Route& route = slots_[at & (size_ - 1)];
            if (route.envelope == envelope || route.envelope.peer == any) return route;
        }
    }

    // Null if there is no room.
    [[gnu::noinline]] Route* insert(Envelope envelope) {
        if (routes_ == most_routes) return nullptr;
        if (2 * ++routes_ > size_) {
            size_ *= 2;
            for (const Route& route : std::exchange(slots_, std::vector<Route>(size_))) {
                if (route.envelope.peer != any) find(route.envelope) = route;
            }
        }
        return &(find(envelope) = {envelope});
    }

    std::mutex mutex_;
    std::size_t size_ = 256;  // a power of two; at most half of the slots are taken
    std::vector<Route> slots_ = std::vector<Route>(size_);
    std::size_t routes_ = 0;
    std::atomic<std::uint32_t> pending_ = 0;
    std::atomic<bool> knows_receives_ = true;
};

}  // namespace weft::mpi
