// Runs a phase of a pool again: whoever asks first gets the next task, of all or of its own share.
#pragma once

#include <functional>

#include "analysis/causes/pools/workers.hpp"
#include "analysis/causes/replay.hpp"

namespace weft::analysis {

// How much sooner the calls begin with which the phase ends.
struct PhaseGains {
    double last_hand_out = 0;
    std::vector<double> last_reports;  // by asker
};

// `gain_at` gives that of the calls with which the phase begins, by position.
PhaseGains hand_out_again(const CallGraph& graph, const Pools& pools, const PoolPhase& phase,
                          const std::vector<Cut>& cuts, const std::function<double(std::uint32_t)>& gain_at);

// Whether handing out the tasks as they are takes about as long as the phase did.
bool is_reproduced(const CallGraph& graph, const PoolPhase& phase);

}  // namespace weft::analysis
