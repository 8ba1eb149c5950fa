#include "analysis/mpi/collectives.hpp"

#include <set>

namespace weft::analysis {
namespace {

using Strength = Dependency::Strength;

// Clocks that disagree by a little may put the end of a long wait just before the arrival that has ended it.
bool has_stayed_for(const Call& waiter, const Call& other) {
    constexpr Ns most_clock_error_ns = 100'000;
    return other.entry_ns <= waiter.exit_ns + std::min((waiter.exit_ns - waiter.entry_ns) / 10, most_clock_error_ns);
}

void depend_if_stayed(CallGraph& graph, CallId waiter, CallId other) {
    if (waiter != no_call && has_stayed_for(graph.calls[waiter], graph.calls[other]))
        graph.depend(waiter, other, Wait::Kind::collective, Strength::certain);
}

}  // namespace

void Collectives::add_neighbour(const Transfer& neighbour) {
    neighbours_[{neighbour.rank, neighbour.communicator}].push_back({neighbour.peer, neighbour.amount != 0});
}

Collectives::Ticket Collectives::arrive(const Transfer& transfer, CallId call) {
    if (kept_ >= limit_) [[unlikely]] {
        for (auto old = operations_.begin(); old != operations_.end();)
            old = old->second.inside == 0 ? conclude(old) : std::next(old);
        limit_ = std::max(limit_, 2 * kept_);
    }
    const Key key{transfer.rank.origin, transfer.communicator, transfer.sequence};
    Unfinished& operation = operations_[key];
    operation.size = std::max(transfer.size, 0);
    ++operation.inside;
    ++kept_;
    operation.members.push_back(
        {call, no_call, transfer.rank.number, transfer.member, transfer.peer, transfer.pattern, transfer.amount});
    return {key, static_cast<std::uint32_t>(operation.members.size() - 1)};
}

void Collectives::leave(const Ticket& ticket, CallId call) {
    const auto found = operations_.find(ticket.key);
    Unfinished& operation = found->second;
    Member& member = operation.members[ticket.arrival];
    member.waiter = call;
    const bool has_all =
        operation.size != 0 ? operation.members.size() >= operation.size : member.pattern == Pattern::all_to_all;
    if (--operation.inside == 0 && has_all) conclude(found);
}

Collectives::Map::iterator Collectives::conclude(Map::iterator operation) {
    const Key& key = operation->first;
    std::vector<Member>& members = operation->second.members;
    CallGraph& graph = *calls_.graph(key.origin);
    kept_ -= members.size();
    if (members.size() < operation->second.size) {
        for (const Member& member : members) {
            if (member.waiter != no_call) graph.calls[member.waiter].is_unknown = true;
        }
    } else {
        link(graph, key, members);
    }
    link_completions(graph, members);
    return operations_.erase(operation);
}

void Collectives::link(CallGraph& graph, const Key& key, std::vector<Member>& members) {
    const auto has = [&](Pattern pattern) { return std::ranges::count(members, pattern, &Member::pattern) != 0; };
    if (has(Pattern::all_to_all)) return link_all(graph, key, members);
    if (has(Pattern::one_to_all) || has(Pattern::all_to_one)) return link_rooted(graph, members);
    if (has(Pattern::prefix)) return link_prefix(graph, members);
    if (has(Pattern::neighbours)) return link_neighbours(graph, key, members);
    for (const Member& member : members) link_to_last_inside(graph, members, member);
}

// Without a progress thread, a non-blocking operation goes on only while its members are in MPI.
void Collectives::link_completions(CallGraph& graph, std::vector<Member>& members) {
    std::erase_if(members,
                  [](const Member& member) { return member.waiter == no_call || member.waiter == member.arrival; });
    for (Member& member : members) member.arrival = member.waiter;
    std::ranges::sort(members, {}, &Member::arrival);
    for (const Member& member : members) link_to_last_inside(graph, members, member);
}

// MPI may pass data through any member, so whoever has arrived last during a long call is likely to have ended it.
void Collectives::link_to_last_inside(CallGraph& graph, const std::vector<Member>& members, const Member& member) {
    if (member.waiter == no_call) return;
    const Ns exit_ns = graph.calls[member.waiter].exit_ns;
    const auto after = std::ranges::partition_point(
        members, [&](const Member& other) { return graph.calls[other.arrival].entry_ns <= exit_ns; });
    if (after != members.begin())
        graph.depend(member.waiter, after[-1].arrival, Wait::Kind::collective, Strength::possible, member.bytes);
}

void Collectives::link_all(CallGraph& graph, const Key& key, const std::vector<Member>& members) {
    const std::uint32_t operation = graph.operations.append(
        {.communicator = key.communicator,
         .first_member = graph.members.size(),
         .member_count = static_cast<std::uint32_t>(members.size()),
         .is_blocking = std::ranges::all_of(members, [](const Member& one) { return one.waiter == one.arrival; })});
    const Call& last = graph.calls[members.back().arrival];
    for (const Member& member : members) {
        graph.members.append(member.arrival);
        if (member.waiter != no_call && has_stayed_for(graph.calls[member.waiter], last)) {
            graph.add_dependency(member.waiter,
                                 {.target = operation, .kind = Wait::Kind::collective, .strength = Strength::members});
        } else {
            link_to_last_inside(graph, members, member);
        }
    }
}

// Whoever gets data needs its source. Whoever gives data may be held until it is taken.
void Collectives::link_rooted(CallGraph& graph, const std::vector<Member>& members) {
    const auto root = std::ranges::find_if(members, [](const Member& member) { return member.rank == member.root; });
    for (const Member& leaf : members) {
        if (leaf.rank == leaf.root || leaf.pattern == Pattern::other) continue;
        link_to_last_inside(graph, members, leaf);
        if (root == members.end()) continue;
        const bool is_from_root = leaf.pattern == Pattern::one_to_all;
        const Member &giver = is_from_root ? *root : leaf, &taker = is_from_root ? leaf : *root;
        depend_if_stayed(graph, taker.waiter, giver.arrival);
        graph.depend(giver.waiter, taker.arrival, Wait::Kind::collective, Strength::possible, giver.bytes);
    }
}

// The last few of the lower members stand for them all.
void Collectives::link_prefix(CallGraph& graph, const std::vector<Member>& members) {
    constexpr std::size_t most_linked = 8;
    for (const Member& member : members) {
        if (member.waiter == no_call) continue;
        const Call& waiter = graph.calls[member.waiter];
        auto other = std::ranges::partition_point(
            members, [&](const Member& one) { return has_stayed_for(waiter, graph.calls[one.arrival]); });
        const std::size_t wanted = std::clamp<std::int32_t>(member.place_in_group, 0, most_linked);
        for (std::size_t linked = 0; other != members.begin() && linked < wanted;) {
            if ((--other)->place_in_group >= member.place_in_group) continue;
            depend_if_stayed(graph, member.waiter, other->arrival);
            ++linked;
        }
        link_to_last_inside(graph, members, member);
    }
}

void Collectives::link_neighbours(CallGraph& graph, const Key& key, std::vector<Member>& members) {
    std::ranges::sort(members, {}, &Member::rank);
    for (const Member& member : members) {
        const auto neighbours = neighbours_.find({{key.origin, member.rank}, key.communicator});
        if (neighbours == neighbours_.end()) continue;
        for (const Neighbour& neighbour : neighbours->second) {
            const auto other = std::ranges::lower_bound(members, neighbour.rank, {}, &Member::rank);
            if (other == members.end() || other->rank != neighbour.rank) continue;
            if (neighbour.is_source) {
                depend_if_stayed(graph, member.waiter, other->arrival);
            } else {
                graph.depend(member.waiter, other->arrival, Wait::Kind::collective, Strength::possible, member.bytes);
            }
        }
    }
}

// The run is over with the last arrival. If a rank never gets there, it is not known how long the others idle.
void Collectives::link_finalizing(CallGraph& graph) {
    std::set<std::int32_t> ranks;
    for (const CallGraph::Thread& thread : graph.threads) ranks.insert(thread.rank);
    graph.rank_count = ranks.size();
    std::vector<CallId> calls = calls_.finalizing_calls(graph.origin);
    if (calls.size() != ranks.size()) return;
    std::ranges::sort(calls, {}, [&](CallId call) { return std::pair{graph.calls[call].entry_ns, call}; });
    std::vector<Member> members;
    for (const CallId call : calls) {
        graph.calls[call].exit_ns = graph.calls[calls.back()].entry_ns;
        members.push_back({call, call});
    }
    link_all(graph, {.communicator = UINT64_MAX}, members);
}

void Collectives::finish(std::size_t origin_count) {
    for (auto operation = operations_.begin(); operation != operations_.end();) operation = conclude(operation);
    for (std::uint32_t origin = 0; origin < origin_count; ++origin) {
        if (CallGraph* graph = calls_.graph(origin)) link_finalizing(*graph);
    }
}

}  // namespace weft::analysis
