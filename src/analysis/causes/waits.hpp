// How long each call has waited, for whom, and since when those two had been out of step.
#pragma once

#include "analysis/causes/call_graph.hpp"

namespace weft::analysis {

// A call that began while another was waiting for it.
struct LateArrival {
    CallId waiter = no_call, late = no_call;
    Ns last_met_ns = 0;
    bool is_possible = false;  // it is needed only from the last arrival that is not
};

struct Waits {
    explicit Waits(BlockStore& store) : arrivals(store) {}

    // In the order of the calls after their waiters, and then of time. The members of a blocking Operation are not
    // here.
    LargeArray<LateArrival> arrivals;
    // Stretches of more calls than this must be sampled, for the analysis to take linear time.
    std::uint32_t most_compared = 0;
};

// Sets when each call is ready and the order of all calls, and drops the dependencies that do not hold. Takes the
// strands.
Waits find_waits(CallGraph& graph);

struct LastNeeded {
    CallId call = no_call;
    Wait::Kind kind = Wait::Kind::late_sender;
};
// Of a call that has waited.
LastNeeded last_needed(const CallGraph& graph, const Call& waiter);

// Null unless the call waits as a member of a blocking operation.
Operation* blocking_operation(CallGraph& graph, const Call& call);

}  // namespace weft::analysis
