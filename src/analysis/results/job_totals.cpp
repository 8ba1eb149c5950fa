#include "analysis/results/job_totals.hpp"

#include <algorithm>

#include "schema/query.hpp"

namespace weft::analysis {
namespace {

bool starts_mpi(const MpiCall& call) { return call.name == "MPI_Init" || call.name == "MPI_Init_thread"; }

template <class Map>
auto values_of(const Map& map) {
    std::vector<typename Map::mapped_type> values;
    values.reserve(map.size());
    for (const auto& entry : map) values.push_back(entry.second);
    return values;
}

}  // namespace

std::int32_t JobTotals::last_rank() const {
    std::int32_t last = ranks.empty() ? 0 : ranks.back().number;
    for (const Traffic& pair : traffic) last = std::max({last, pair.from, pair.to});
    return last;
}

std::optional<double> share(Int128 part, Int128 whole) {
    return whole > 0 ? std::optional{static_cast<double>(part) / static_cast<double>(whole)} : std::nullopt;
}

JobAdder::JobAdder(const reader::Catalog& catalog) {
    for (const reader::Origin& origin : catalog.origins.all) jobs_.emplace_back().totals.origin_name = origin.name;
}

JobAdder::RankState& JobAdder::state_of(Rank rank) {
    RankState& state = jobs_[rank.origin].ranks[rank.number];
    state.totals.number = rank.number;
    return state;
}

Traffic& JobAdder::traffic_on(const Route& route) {
    const std::uint64_t key = pair_key(route.from, route.to);
    return jobs_[route.origin].traffic.try_emplace(key, Traffic{route.from, route.to}).first.value();
}

void JobAdder::entered(const MpiCall& call) {
    RankState& rank = state_of(call.rank);
    rank.has_chosen_call |= call.is_chosen;
    if (starts_mpi(call) || rank.is_finalizing) return;
    rank.run = hull(rank.run, Range{call.begin_ns, call.begin_ns});
    rank.is_finalizing = call.name == "MPI_Finalize";
    if (call.is_chosen && rank.threads_inside++ == 0) rank.inside_since_ns = call.begin_ns;
}

void JobAdder::left(const MpiCall& call) {
    RankState& rank = state_of(call.rank);
    if (rank.is_finalizing) return;
    rank.run = hull(rank.run, Range{call.end_ns, call.end_ns});
    if (!starts_mpi(call) && call.is_chosen && --rank.threads_inside == 0)
        rank.totals.mpi_ns += std::max<Int128>(call.end_ns - rank.inside_since_ns, 0);
}

void JobAdder::polled(Rank rank, std::uint64_t unrecorded_calls) {
    state_of(rank).totals.unrecorded_polls += unrecorded_calls;
}

void JobAdder::sent(const Message& message) {
    Traffic& traffic = traffic_on(message.route);
    ++traffic.messages;
    traffic.bytes += message.bytes;
}

void JobAdder::unsent(const Route& route, std::uint64_t bytes) {
    Traffic& traffic = traffic_on(route);
    --traffic.messages;
    traffic.bytes -= bytes;
}

void JobAdder::matched(const Message& message) {
    if (!message.sent.is_selected) return;
    JobTotals& totals = jobs_[message.route.origin].totals;
    ++totals.matched;
    const Int128 latency_ns = message.received.ns - message.sent.ns;
    if (latency_ns < 0) ++totals.received_before_sent;
    if (latency_ns >= 0) latencies_.add(static_cast<std::uint64_t>(latency_ns));
}

void JobAdder::matched_unseen(const Route& route) { ++jobs_[route.origin].totals.matched; }

void JobAdder::waited(const Wait& wait) {
    const Int128 ns = wait.end_ns - wait.begin_ns;
    state_of(wait.rank).totals.waited_ns[static_cast<std::size_t>(wait.kind)] += ns;
    state_of(wait.cause).totals.caused_ns += ns;

    auto& by_call = jobs_[wait.rank.origin].waits[pair_key(wait.cause.number, static_cast<std::uint32_t>(wait.kind))];
    auto known = std::ranges::find(by_call, wait.call.data(), [](const auto& entry) { return entry.first; });
    if (known == by_call.end())
        known = by_call.insert(known, {wait.call.data(), {wait.cause.number, wait.kind, std::string{wait.call}}});
    WaitTotals& sum = known->second;
    sum.count += wait.begins_in_range ? 1 : 0;
    sum.ns += ns;
    if (ns <= sum.longest.high - sum.longest.low) return;
    sum.longest = {wait.begin_ns, wait.end_ns};
    sum.longest_rank = wait.rank.number;
}

void JobAdder::unmatched(const Unmatched& rest) {
    Job& job = jobs_[rest.route.origin];
    if (rest.kind == Unmatched::Kind::send) job.totals.unmatched_sends += rest.count;
    if (rest.kind == Unmatched::Kind::receive) job.totals.unmatched_receives += rest.count;
    if (rest.kind == Unmatched::Kind::pending) job.totals.pending_receives += rest.count;
    if (const auto known = job.unmatched.find({rest.kind, rest.route}); known != job.unmatched.end()) {
        known->second.count += rest.count;
        known->second.first_ns = std::min(known->second.first_ns, rest.first_ns);
    } else if (job.unmatched.size() < JobTotals::most_unmatched_routes) {
        job.unmatched.emplace(std::pair{rest.kind, rest.route}, rest);
    }
}

std::vector<JobTotals> JobAdder::totals(const Timeline& timeline) const {
    std::vector<JobTotals> all;
    for (const Job& job : jobs_) {
        if (job.ranks.empty() && job.traffic.empty() && job.unmatched.empty()) continue;
        JobTotals& totals = all.emplace_back(job.totals);
        totals.lacks_events = timeline.lacks_events(&job - jobs_.data());
        for (const auto& [number, rank] : job.ranks)
            totals.ranks.emplace_back(rank.totals).run_ns =
                rank.run && rank.has_chosen_call ? rank.run->high - rank.run->low : 0;
        std::ranges::sort(totals.ranks, {}, &RankTotals::number);

        totals.traffic = values_of(job.traffic);
        std::erase_if(totals.traffic, [](const Traffic& pair) { return pair.messages == 0; });
        std::ranges::sort(totals.traffic, {}, [](const Traffic& pair) { return std::pair{pair.from, pair.to}; });
        for (const Traffic& pair : totals.traffic) {
            totals.messages += pair.messages;
            totals.bytes += pair.bytes;
        }
        for (const auto& [key, by_call] : job.waits) {
            for (const auto& [name, sum] : by_call) totals.waits.push_back(sum);
        }
        std::ranges::sort(totals.waits, {}, [](const WaitTotals& sum) {
            return std::tuple{-sum.ns, sum.cause, sum.kind, std::string_view{sum.call}};
        });
        totals.unmatched = values_of(job.unmatched);
        std::ranges::stable_sort(totals.unmatched, {}, &Unmatched::first_ns);
    }
    return all;
}

}  // namespace weft::analysis
