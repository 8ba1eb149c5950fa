// Pairs sends with receives. MPI delivers the messages of one route in the order of their sends.
#pragma once

#include <list>
#include <optional>
#include <random>

#include "analysis/flat_map.hpp"
#include "analysis/mpi/message_links.hpp"

namespace weft::analysis {

// Where a send or a receipt stands among those of its route. Counting them here is right only until a loss.
struct Ordinal {
    std::uint32_t number = 0;  // by the rank's own count, from 1; 0 if that is not known
    bool follows_loss = false;
};

struct Receipt {
    Route route;
    Moment moment;
    EndCalls calls;
    Ordinal place;
    bool is_seen = true;    // otherwise the program has freed the request, and the moment means nothing
    bool is_probe = false;  // it has seen the next message, and left it
};

// Takes receipts in the order of posting.
class Channels {
public:
    // `ranges` are by origin.
    Channels(MessageObserver& observer, MessageLinks& links, const std::vector<Range>& ranges, std::size_t limit)
        : observer_(observer), links_(links), ranges_(ranges), limit_(limit) {}

    // Returns the message's id.
    std::uint64_t send(const Route& route, const Moment& moment, std::uint64_t bytes, Ordinal place,
                       MessageLinks::Send send);
    void unsend(const Route& route);
    void receive(const Receipt& receipt);
    void finish();

    bool has_overflowed() const { return has_overflowed_; }

private:
    // A send or a receipt; or, for lack of room, a count of consecutive ones.
    struct End {
        Moment moment;
        std::uint64_t bytes = 0, id = 0;
        EndCalls calls;
        Ordinal place;
        MessageLinks::Mode mode = MessageLinks::Mode::standard;
        bool is_pending = false, is_send = true, is_seen = true;
        std::uint64_t count = 1;
    };
    // It has both only where the other ends of some are lost, and it is never empty.
    struct Channel {
        std::list<End>& of_kind(bool is_send) { return is_send ? sends : receipts; }

        std::list<End> sends, receipts;
    };
    struct RouteHash {
        std::size_t operator()(const Route& route) const;

        std::uint64_t seed = std::random_device{}();  // so that no trace can have many routes with one hash
    };
    using Map = tsl::robin_map<Route, Channel, RouteHash>;

    void meet(const Route& route, const End& end);
    std::optional<End> take_partner(const Route& route, std::list<End>& others, const End& end);
    End take_one(std::list<End>& ends, std::list<End>::iterator end);
    void keep(const Route& route, End end);
    void match(const Route& route, const End& send, End receipt);
    void unlink(const Route& route, End& end);
    void give_up(const Route& route, End end);

    MessageObserver& observer_;
    MessageLinks& links_;
    const std::vector<Range>& ranges_;
    const std::size_t limit_;
    Map channels_;
    std::size_t kept_ = 0;
    std::uint64_t last_id_ = 0;
    bool has_overflowed_ = false;
};

}  // namespace weft::analysis
