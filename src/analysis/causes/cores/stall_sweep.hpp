// Compares each stall, a time in which a rank lacks a core, with what the other ranks of its host do meanwhile.
#pragma once

#include "analysis/causes/replay.hpp"

namespace weft::analysis {

// The ranks that share cores.
struct Crowd {
    static constexpr std::uint32_t no_host = UINT32_MAX;

    std::vector<std::uint32_t> host_of_strand;
    std::vector<bool> yields_cores;    // by host: a core that one rank's work leaves goes to a rank that can go on
    std::vector<double> awake_shares;  // by site, of its time without the stalls
};

struct StallSums {
    std::vector<double> shares_beside_work;  // by host: of its stalls outside waits, those in which another rank works
    std::vector<double> standstill_ns;       // by site: a transfer's time in which it or another call there stalls
};

// Sets `freed`, by call, to the part of each stall that the cuts would end. A cut takes out the last part of a visit.
// At any moment, a stall shrinks by the share that such work has in all work that is running on the host.
StallSums sweep_stalls(const CallGraph& graph, const Crowd& crowd, const std::vector<Cut>& cuts,
                       LargeArray<Stalls>& freed);

}  // namespace weft::analysis
