#include "analysis/results/job_totals.hpp"

#include <algorithm>

#include "schema/query.hpp"

namespace weft::analysis {
namespace {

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

RankTotals& JobAdder::totals_of(Rank rank) {
    RankTotals& totals = jobs_[rank.origin].ranks[rank.number];
    totals.number = rank.number;
    return totals;
}

Traffic& JobAdder::traffic_on(const Route& route) {
    const std::uint64_t key = pair_key(route.from, route.to);
    return jobs_[route.origin].traffic.try_emplace(key, Traffic{route.from, route.to}).first.value();
}

void JobAdder::described(const ProcessFacts& facts) {
    if (facts.rank && !facts.host.empty()) jobs_[facts.origin].hosts[*facts.rank] = facts.host;
}

void JobAdder::polled(Rank rank, std::uint64_t unrecorded_calls) {
    totals_of(rank).unrecorded_polls += unrecorded_calls;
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
    totals_of(wait.rank).waited_ns[static_cast<std::size_t>(wait.kind)] += ns;

    Job& job = jobs_[wait.rank.origin];
    const std::uint32_t place =
        job.places.try_emplace(reinterpret_cast<std::uintptr_t>(wait.place.data()), job.places.size()).first->second;
    WaitTotals& sum = job.waits[pair_key(
        wait.cause.number, place * std::uint32_t{Wait::kind_count} + static_cast<std::uint32_t>(wait.kind))];
    if (sum.call.empty()) sum = {wait.cause.number, wait.kind, std::string{wait.call}, std::string{wait.place}};
    sum.count += wait.begins_in_range ? 1 : 0;
    sum.ns += ns;
    if (ns <= sum.longest.high - sum.longest.low) return;
    sum.longest = {wait.begin_ns, wait.end_ns};
    sum.longest_rank = wait.rank.number;
}

void JobAdder::diagnosed(std::uint32_t origin, const Diagnosis& diagnosis) {
    for (const RankTimes& times : diagnosis.ranks) static_cast<RankTimes&>(totals_of({origin, times.number})) = times;
    jobs_[origin].totals.diagnosis = diagnosis;
    jobs_[origin].totals.diagnosis.ranks.clear();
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
        totals.ranks = values_of(job.ranks);
        std::ranges::sort(totals.ranks, {}, &RankTotals::number);
        for (RankTotals& rank : totals.ranks) {
            if (const auto host = job.hosts.find(rank.number); host != job.hosts.end()) rank.host = host->second;
        }

        totals.traffic = values_of(job.traffic);
        std::erase_if(totals.traffic, [](const Traffic& pair) { return pair.messages == 0; });
        std::ranges::sort(totals.traffic, {}, [](const Traffic& pair) { return std::pair{pair.from, pair.to}; });
        for (const Traffic& pair : totals.traffic) {
            totals.messages += pair.messages;
            totals.bytes += pair.bytes;
        }
        totals.waits = values_of(job.waits);
        std::ranges::sort(totals.waits, {}, [](const WaitTotals& sum) {
            return std::tuple{-sum.ns, sum.cause, sum.kind, std::string_view{sum.place}};
        });
        totals.unmatched = values_of(job.unmatched);
        std::ranges::stable_sort(totals.unmatched, {}, &Unmatched::first_ns);
    }
    return all;
}

}  // namespace weft::analysis
