// Pairs sends with receives. MPI delivers the messages of one route in the order of their sends, to the receives in
// the order in which they were posted. That need not be the order in which those complete.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <random>
#include <set>

#include "analysis/flat_map.hpp"
#include "analysis/waits.hpp"

namespace weft::analysis {

struct Receipt {
    Route route;
    Moment moment;
    Int128 posted_ns = 0;
    SharedCall call;        // that has completed it; may be null
    bool is_seen = true;    // otherwise the program has freed the request, and the moment means nothing
    bool is_probe = false;  // it has seen the next message, and left it
    // The trace has all that the sender has sent. If not, a receive that comes first is of a message from before.
    bool may_precede_send = true;
};

// Takes receipts in the order of posting.
class Channels {
public:
    Channels(MessageObserver& observer, WaitFinder& waits, std::size_t limit)
        : observer_(observer), waits_(waits), limit_(limit) {}

    // `call` is null unless it may have to wait for the receive.
    void send(const Route& route, const Moment& moment, std::uint64_t bytes, SharedCall call);
    void unsend(const Route& route);
    void receive(Receipt receipt);
    void finish();

    bool has_overflowed() const { return has_overflowed_; }

private:
    // A send or a receipt; or, for lack of room, a count of them.
    struct End {
        Moment moment;
        std::uint64_t bytes = 0, id = 0;
        SharedCall call;
        Int128 posted_ns = 0;
        bool is_seen = true;
        std::uint64_t count = 1;
    };
    // Never empty.
    struct Channel {
        bool holds_sends = true;
        std::list<End> ends;
    };
    struct RouteHash {
        std::size_t operator()(const Route& route) const;

        std::uint64_t seed = std::random_device{}();  // so that no trace can have many routes with one hash
    };
    using Map = tsl::robin_map<Route, Channel, RouteHash>;

    void keep(const Route& route, bool is_send, End end);
    End take_first(Map::iterator channel);
    void match(const Route& route, End send, End receipt);

    MessageObserver& observer_;
    WaitFinder& waits_;
    const std::size_t limit_;
    Map channels_;
    std::size_t kept_ = 0;
    std::uint64_t last_id_ = 0;
    bool has_overflowed_ = false;
};

// Holds each completed receive back until none is left that was posted before it and could have taken its message.
// MPI gives the posts of different threads no order, so neither does this.
class Posts {
public:
    struct Ticket {
        std::uint64_t number = 0;  // in the order of posting
        std::size_t stream_index = 0;

        auto operator<=>(const Ticket&) const = default;
    };

    Posts(MessageObserver& observer, Channels& channels, std::size_t streams, std::size_t limit)
        : observer_(observer), channels_(channels), limit_(limit), threads_(streams) {}

    Ticket post(std::size_t stream_index, const Route& wanted, Int128 ns);
    const Route& wanted(Ticket ticket) { return post_of(ticket).wanted; }
    // Each ends the ticket's use.
    void complete(Ticket ticket, Receipt receipt);
    void cancel(Ticket ticket);

    void finish();

    bool has_overflowed() const { return has_overflowed_; }

private:
    struct Post {
        Route wanted;
        Int128 ns = 0;
        std::optional<Receipt> receipt;
        std::vector<Ticket> holds;
    };
    struct Thread {
        std::map<Ticket, Post> posts;
        std::set<std::pair<Route, Ticket>> by_route;
    };

    Post& post_of(Ticket ticket) { return threads_[ticket.stream_index].posts.at(ticket); }
    std::optional<Ticket> last_obstacle(Ticket ticket, Route route) const;
    void release(Ticket ticket);

    MessageObserver& observer_;
    Channels& channels_;
    const std::size_t limit_;
    std::vector<Thread> threads_;  // by stream
    std::uint64_t posted_ = 0;
    std::size_t kept_ = 0;
    std::set<Ticket> held_;
    bool has_overflowed_ = false;
};

}  // namespace weft::analysis
