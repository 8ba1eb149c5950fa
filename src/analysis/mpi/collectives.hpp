// Which members of a collective operation depend on which.
#pragma once

#include <map>

#include "analysis/mpi/call_log.hpp"

namespace weft::analysis {

// An operation is kept until all its members have left it.
class Collectives {
public:
    struct Key {
        std::uint32_t origin = 0;
        std::uint64_t communicator = 0, sequence = 0;

        auto operator<=>(const Key&) const = default;
    };
    struct Ticket {
        Key key;
        std::uint32_t arrival = 0;
    };

    // `limit` is how many members of unfinished operations are kept.
    Collectives(CallLog& calls, std::size_t limit) : calls_(calls), limit_(limit) {}

    void add_neighbour(const Transfer& neighbour);
    Ticket arrive(const Transfer& transfer, CallId call);
    // Once for each ticket, when the call that has completed the operation has ended. That may be no_call.
    void leave(const Ticket& ticket, CallId call);
    // Ranks idle in MPI_Finalize until the last one has called it, so that is an operation too.
    void finish(std::size_t origin_count);

private:
    struct Member {
        CallId arrival = no_call, waiter = no_call;
        std::int32_t rank = 0, place_in_group = 0, root = -1;
        Pattern pattern = Pattern::other;
        std::uint64_t bytes = 0;
    };
    struct Unfinished {
        std::vector<Member> members;  // in the order of arrival
        std::size_t size = 0;         // 0 if the trace does not say
        std::size_t inside = 0;
    };
    struct Neighbour {
        std::int32_t rank = 0;
        bool is_source = false;
    };
    using Map = std::map<Key, Unfinished>;

    Map::iterator conclude(Map::iterator operation);
    void link(CallGraph& graph, const Key& key, std::vector<Member>& members);
    void link_neighbours(CallGraph& graph, const Key& key, std::vector<Member>& members);
    static void link_all(CallGraph& graph, const Key& key, const std::vector<Member>& members);
    static void link_rooted(CallGraph& graph, const std::vector<Member>& members);
    static void link_prefix(CallGraph& graph, const std::vector<Member>& members);
    static void link_to_last_inside(CallGraph& graph, const std::vector<Member>& members, const Member& member);
    static void link_completions(CallGraph& graph, std::vector<Member>& members);
    void link_finalizing(CallGraph& graph);

    CallLog& calls_;
    std::size_t limit_, kept_ = 0;
    Map operations_;
    std::map<std::pair<Rank, std::uint64_t>, std::vector<Neighbour>> neighbours_;  // by rank and communicator
};

}  // namespace weft::analysis
