#include "analysis/results/balance.hpp"

#include <map>

namespace weft::analysis {
namespace {

// Of some owners that are compared with each other.
struct Spread {
    void add(std::string_view owner, const SpanTimes& times) {
        if (!times.has_time) return;
        if (owners++ == 0 || times.inclusive_ns > most_ns) {
            most_ns = times.inclusive_ns;
            most_on = owner;
        }
        all_ns += times.inclusive_ns;
    }
    std::optional<double> imbalance() const {
        if (owners < 2 || all_ns == 0) return std::nullopt;
        return static_cast<double>(most_ns * owners - all_ns) / static_cast<double>(all_ns);
    }

    std::size_t owners = 0;
    Int128 all_ns = 0, most_ns = 0;
    std::string_view most_on;
};

}  // namespace

Balance balance_of(const std::vector<Share>& shares) {
    struct Owner {
        SpanTimes times;
        std::int64_t job = -1;
        Spread threads;
    };
    const auto has_first_owner = [&](const Share& share) { return share.track->owner == shares.front().track->owner; };
    const bool is_by_track = shares.size() > 1 && std::ranges::all_of(shares, has_first_owner);
    std::map<std::string_view, Owner> owners;
    for (const auto& [track, times] : shares) {
        Owner& owner = owners[is_by_track ? track->name : track->owner];
        owner.times.add(times);
        if (!track->rank) continue;
        owner.job = track->origin;
        owner.threads.add(track->name, times);
    }

    Balance balance;
    std::map<std::int64_t, Spread> jobs;
    for (const auto& [name, owner] : owners) {
        balance.by_owner.push_back({std::string{name}, owner.times});
        balance.thread_imbalance = std::max(balance.thread_imbalance, owner.threads.imbalance());
        jobs[owner.job].add(name, owner.times);
    }
    for (const auto& [job, spread] : jobs) {
        if (spread.imbalance() <= balance.imbalance) continue;
        balance.imbalance = spread.imbalance();
        balance.most_on = spread.most_on;
    }
    if (is_by_track && shares.front().track->rank) balance.thread_imbalance = balance.imbalance;
    std::ranges::stable_sort(balance.by_owner, std::greater{},
                             [](const OwnerTimes& owner) { return owner.times.inclusive_ns; });
    return balance;
}

}  // namespace weft::analysis
