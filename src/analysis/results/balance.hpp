// How the time of a span is spread over those that run it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/model/threads.hpp"

namespace weft::analysis {

// Only complete spans count as calls. A recursive call's time is inclusive time only once.
struct SpanTimes {
    void add(const SpanTimes& more) {
        calls += more.calls;
        inclusive_ns += more.inclusive_ns;
        exclusive_ns += more.exclusive_ns;
        has_time |= more.has_time;
        errors += std::min(more.errors, ~errors);
    }

    Int128 inclusive_ns = 0, exclusive_ns = 0;
    std::uint64_t calls = 0;
    bool has_time = false;     // not all of them lack an end
    std::uint32_t errors = 0;  // calls that have failed. It stops at its highest value
};

struct OwnerTimes {
    std::string owner;  // a rank, or else a stream, thread or CPU
    SpanTimes times;
};

// The times of one name or path on one track. The registry and the times outlive it.
struct Share {
    const Threads* threads = nullptr;
    const SpanTimes* times = nullptr;
    TrackId track = 0;
};

// Of the owners' inclusive times.
struct Extent {
    Int128 least_ns = 0, mean_ns = 0, most_ns = 0;
};

struct Balance {
    void withhold_imbalance() { *this = {owners, std::move(by_owner)}; }

    std::size_t owners = 0;
    std::vector<OwnerTimes> by_owner;  // if they are listed: the most inclusive time first
    // How far the owner with the most time is above the mean, as a share of that. Where there are several jobs, it is
    // that of the worst. None for a single owner.
    std::optional<double> imbalance;
    std::string most_on;
    // The same among the threads of a rank, for the worst rank that runs the span on several.
    std::optional<double> thread_imbalance;
    std::optional<Extent> extent;
};

// The owners are ranks, unless only one rank runs the span: then they are its threads.
Balance balance_of(const std::vector<Share>& shares, bool lists_owners);

}  // namespace weft::analysis
