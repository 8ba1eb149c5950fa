// MPI gives the messages of one route to the receives in the order in which those were posted. That need not be the
// order in which they complete.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "analysis/mpi/channels.hpp"

namespace weft::analysis {

// Holds each completed receive back until none is left that was posted before it and could have taken its message.
// MPI gives the posts of different threads no order, so neither does this.
class Posts {
public:
    struct Ticket {
        std::uint64_t number = 0;  // in the order of posting
        TrackId track = 0;

        auto operator<=>(const Ticket&) const = default;
    };

    Posts(MessageObserver& observer, Channels& channels, std::size_t limit)
        : observer_(observer), channels_(channels), limit_(limit) {}

    // Unless all earlier receives that are still pending are known, its message cannot be told.
    Ticket post(const Route& wanted, const Moment& moment, CallId call, bool knows_all_earlier);
    const Route& wanted(Ticket ticket) { return post_of(ticket).wanted; }
    // Each ends the ticket's use.
    void complete(Ticket ticket, Receipt receipt);
    void cancel(Ticket ticket);
    // Ends the use of all tickets of a track that has lost events.
    void forget(TrackId track);

    void finish();

    bool has_overflowed() const { return has_overflowed_; }

private:
    // Few posts ever have this.
    struct Holding {
        std::optional<Receipt> receipt;  // its own, while it is held back
        std::vector<Ticket> others;
    };
    struct Post {
        Holding& hold() { return *(holding ? holding : holding = std::make_unique<Holding>()); }

        Route wanted;
        CallId call = no_call;
        bool is_selected = true, knows_all_earlier = true;
        Int128 ns = 0;
        std::unique_ptr<Holding> holding;
    };
    struct Thread {
        std::map<Ticket, Post> posts;
        // It is brought up to date only when a receive completes out of turn.
        std::set<std::pair<Route, Ticket>> by_route;
        std::uint64_t indexed_end = 0;  // the number of the first ticket that it may lack
    };

    Post& post_of(Ticket ticket) { return threads_[ticket.track].posts.at(ticket); }
    std::optional<Ticket> last_obstacle(Ticket ticket, Route route);
    void release(Ticket ticket, const Receipt* receipt = nullptr);
    void deliver(Receipt receipt, bool knows_all_earlier);

    MessageObserver& observer_;
    Channels& channels_;
    const std::size_t limit_;
    std::vector<Thread> threads_;  // by track
    std::uint64_t posted_ = 0;
    std::size_t kept_ = 0;
    std::set<Ticket> held_;
    // The trace numbers a route's receives as they complete. Those that are held back hand their numbers in here, and
    // each takes the lowest when its turn has come.
    std::map<Route, std::deque<std::uint32_t>> numbers_;
    bool has_overflowed_ = false;
};

}  // namespace weft::analysis
