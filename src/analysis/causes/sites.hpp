// How long a visit to each place takes on each thread, and on that thread's peers.
#pragma once

#include <cmath>

#include "analysis/causes/call_graph.hpp"

namespace weft::analysis {

// Peers are the threads that make the same calls one after the other, and so are taken to run the same code.
struct SiteTimes {
    double mean_ns() const { return visits != 0 ? sum_ns / static_cast<double>(visits) : 0; }
    double excess_over_peers_ns() const {
        return peer_count != 0 ? sum_ns - static_cast<double>(visits) * quick_ns : 0;
    }
    double deviation_ns() const {
        return visits != 0
                   ? std::sqrt(std::max(sum_of_squares / static_cast<double>(visits) - mean_ns() * mean_ns(), 0.0))
                   : 0;
    }

    std::uint64_t visits = 0;
    double sum_ns = 0, sum_of_squares = 0;
    std::uint32_t peer_count = 0;  // that visit the place, with this one
    double typical_ns = 0;         // the median of their means
    double common_ns = 0;          // the median of all threads that have a part in that work, or 0 if this is alone
    double quick_ns = 0;           // the lower quartile, or the least if they are graded
    double steady_excess_ns = 0;   // of its mean over that, if that is more than chance
    bool is_graded = false;        // their means rise steadily from the least
};

// A visit that takes less than this share of the typical one is of a rank that has no part in that work.
inline constexpr double idle_share = 0.05;

struct Sites {
    explicit Sites(CallGraph& graph);

    std::vector<SiteTimes> times;                // by site
    std::vector<std::vector<SiteId>> by_thread;  // in the order of their places
    std::vector<std::uint64_t> roles;            // by strand; peers have the same
};

}  // namespace weft::analysis
