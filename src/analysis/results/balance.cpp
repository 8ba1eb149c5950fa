#include "analysis/results/balance.hpp"

#include <map>

#include "analysis/flat_map.hpp"

namespace weft::analysis {
namespace {

// Of some times that are compared with each other.
struct Spread {
    // Says whether they are the highest so far.
    bool add(const SpanTimes& times) {
        if (!times.has_time) return false;
        all_ns += times.inclusive_ns;
        least_ns = count == 0 ? times.inclusive_ns : std::min(least_ns, times.inclusive_ns);
        const bool is_most = count++ == 0 || times.inclusive_ns > most_ns;
        if (is_most) most_ns = times.inclusive_ns;
        return is_most;
    }
    std::optional<double> imbalance() const {
        if (count < 2 || all_ns == 0) return std::nullopt;
        return static_cast<double>(most_ns * count - all_ns) / static_cast<double>(all_ns);
    }

    std::size_t count = 0;
    Int128 all_ns = 0, least_ns = 0, most_ns = 0;
};

// One that runs a span. A thread's track gets its name only when that is asked for, and there may be very many.
struct Owner {
    std::string_view name() const {
        const Track& named = share->threads->track(share->track);
        return is_by_track ? named.name : named.owner;
    }

    SpanTimes times;
    const Share* share = nullptr;  // any of its own
    std::int64_t job = -1;
    bool is_by_track = false;
    Spread threads;  // of a rank
};

const Track& track_of(const Share& share) { return share.threads->unnamed_track(share.track); }

// Only the tracks of streams can share an owner, and those have their names from the start.
bool have_one_owner(const std::vector<Share>& shares) {
    return shares.size() > 1 && std::ranges::all_of(shares, [&](const Share& share) {
               return track_of(share).stream_index && track_of(share).owner == track_of(shares.front()).owner;
           });
}

void find_imbalance(const std::vector<Owner>& owners, Balance& balance) {
    std::map<std::int64_t, std::pair<Spread, const Owner*>> jobs;  // each with the owner that has the most time
    Spread all;
    for (const Owner& owner : owners) {
        all.add(owner.times);
        auto& [spread, most] = jobs[owner.job];
        const bool is_most = spread.add(owner.times);
        const bool ties = !is_most && owner.times.has_time && owner.times.inclusive_ns == spread.most_ns;
        if (is_most || (ties && owner.name() < most->name())) most = &owner;
    }
    if (all.count != 0) balance.extent = {all.least_ns, all.all_ns / static_cast<Int128>(all.count), all.most_ns};
    for (const auto& [job, found] : jobs) {
        if (found.first.imbalance() <= balance.imbalance) continue;
        balance.imbalance = found.first.imbalance();
        balance.most_on = found.second->name();
    }
}

}  // namespace

Balance balance_of(const std::vector<Share>& shares, bool lists_owners) {
    const bool is_by_track = have_one_owner(shares);
    std::vector<Owner> owners;
    owners.reserve(shares.size());
    FlatMap<std::string_view, std::size_t> of_streams;  // indexes into those
    for (const Share& share : shares) {
        const Track& track = track_of(share);
        const Owner alone{*share.times, &share, track.rank ? std::int64_t{track.origin} : -1, is_by_track};
        if (!track.stream_index) {
            owners.push_back(alone);
            continue;
        }
        const auto [entry, is_new] = of_streams.try_emplace(alone.name(), owners.size());
        const std::size_t index = entry->second;
        if (is_new) owners.push_back(alone);
        if (!is_new) owners[index].times.add(*share.times);
        if (track.rank) owners[index].threads.add(*share.times);
    }

    Balance balance{.owners = owners.size()};
    find_imbalance(owners, balance);
    for (const Owner& owner : owners)
        balance.thread_imbalance = std::max(balance.thread_imbalance, owner.threads.imbalance());
    if (is_by_track && track_of(shares.front()).rank) balance.thread_imbalance = balance.imbalance;
    if (!lists_owners) return balance;

    balance.by_owner.reserve(owners.size());
    for (const Owner& owner : owners) balance.by_owner.push_back({std::string{owner.name()}, owner.times});
    std::ranges::sort(balance.by_owner, {}, [](const OwnerTimes& owner) {
        return std::pair<Int128, std::string_view>{-owner.times.inclusive_ns, owner.owner};
    });
    return balance;
}

}  // namespace weft::analysis
