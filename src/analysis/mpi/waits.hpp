// How long each MPI call has waited, and who is to blame.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "analysis/mpi/messages.hpp"

namespace weft::analysis {

// A call waits until the last of those whom it needs has made their own call. Some of them may be known only after it
// has ended, so whoever may yet name one keeps it.
struct WaitingCall {
    void needs(Rank other, Int128 their_ns, Wait::Kind why) {
        if (their_ns <= wait.end_ns || other == wait.rank) return;
        wait.end_ns = their_ns;
        wait.late = other;
        wait.kind = why;
    }

    Wait wait;           // it is empty at first
    Int128 exit_ns = 0;  // set before the last copy is released
    bool is_chosen = true;
    bool is_unknown = false;  // something that it needed is lost, and may have been the last
};
using SharedCall = std::shared_ptr<WaitingCall>;

SharedCall follow(const MpiCall& call);

class WaitFinder {
public:
    // `ranges` are by origin.
    WaitFinder(MessageObserver& observer, const std::vector<Range>& ranges) : observer_(observer), ranges_(ranges) {}

    // Makes it null. With the last copy, the observer is told of its wait.
    void release(SharedCall& call);

private:
    struct Stretch {
        Int128 begin_ns, end_ns;
        Rank cause;
    };

    void settle(const WaitingCall& call);
    void show(Wait wait);

    MessageObserver& observer_;
    const std::vector<Range>& ranges_;
    std::unordered_map<std::uint64_t, std::deque<Stretch>> recent_;  // each rank's last waits, in order and apart
};

struct Participation {
    Rank rank;
    std::uint64_t communicator = 0, sequence = 0;
    Pattern pattern = Pattern::other;
    std::int32_t root = -1, member = 0;
};

// Only a rank that arrives while another is inside an operation can have kept that one waiting. So an operation is
// forgotten whenever nobody is inside, and its size does not matter.
class Collectives {
public:
    void arrive(const Participation& part, Int128 ns);
    // Once for each arrival. `call` may be null.
    void leave(const Participation& part, WaitingCall* call);

private:
    struct Arrival {
        Rank rank;
        std::int32_t member = 0;
        Int128 ns = 0;
    };
    struct Operation {
        std::size_t inside = 0;
        std::vector<Arrival> arrivals;  // that others may wait for, in order
    };

    std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint64_t>, Operation> operations_;
};

}  // namespace weft::analysis
