// An identity for each communicator that all its members arrive at by themselves, and its members' world ranks.
//
// Nothing here sends a message, so it cannot block, whatever the other ranks do and whether or not they are traced.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "../call.hpp"
#include "../library.hpp"

namespace weft::mpi {

// The ranks that a communicator's messages go to.
class Peers {
public:
    // Those of the world.
    Peers();
    // Takes the group over.
    explicit Peers(MPI_Group group);
    Peers(const Peers&) = delete;
    Peers& operator=(const Peers&) = delete;
    ~Peers();

    int count() const { return count_; }
    // Negative if there is no such peer, or it is of another job.
    int world_rank(int peer) const {
        if (peer < 0 || peer >= count_) return -1;
        if (known_.empty()) return peer;
        const int known = known_[peer].load(std::memory_order_relaxed);
        return known != 0 ? known - 1 : translate(peer);
    }

private:
    int translate(int peer) const;

    int count_ = 0;
    MPI_Group group_ = MPI_GROUP_NULL;
    // World ranks plus 1. They are filled in on demand, since Open MPI searches the whole world for each.
    mutable std::vector<std::atomic<int>> known_;
};

struct Communicator {
    CommunicatorId id = 0;
    std::shared_ptr<const Peers> peers;  // a pending receive may outlive its communicator
    int member = 0;                      // this rank within it
    int size = 0;                        // of both groups, if it has two
    int traced_size = 0;                 // without the members of other jobs
    bool is_inter = false;
    // MPI has all members start collective operations in the same order, and never two at once.
    std::uint64_t operations = 0;
    // The members to which a neighbourhood collective sends, or MPI_PROC_NULL. Set by the first such operation.
    std::optional<std::vector<int>> destinations;

    Operation next_operation(Pattern pattern) {
        return {
            .communicator = id, .sequence = operations++, .pattern = pattern, .member = member, .size = traced_size};
    }
};

inline constexpr CommunicatorId world_id = 1;
// Never destroyed: a program may call MPI from a destructor of its own.
extern Communicator& world;

void start_communicators();
void stop_communicators();

// Null for MPI_COMM_NULL. The result is valid until the communicator is freed.
Communicator* find_other_communicator(MPI_Comm handle);
inline Communicator* find_communicator(MPI_Comm handle) {
    return handle == MPI_COMM_WORLD ? &world : find_other_communicator(handle);
}

// Registers a communicator that all members of its parent have made together, as their operation number `sequence`.
const Communicator& derive_communicator(MPI_Comm handle, CommunicatorId parent_id, std::uint64_t sequence);
// Registers a duplicate that is still being made, so that MPI may not be asked about it yet.
const Communicator& promise_duplicate(MPI_Comm handle, const Communicator& parent, std::uint64_t sequence);
// For one that only its own members have made.
Communicator& assemble_communicator(MPI_Comm handle, std::uint64_t tag);

// The members of a window or a file that all of `parent` have made, as their operation number `sequence`.
Communicator same_members(const Communicator& parent, std::uint64_t sequence);

// For a partitioned send or receive that is being set up. MPI pairs those of a route in that order, once for all their
// messages, and never with ordinary ones. So each pair has an id of its own.
CommunicatorId next_partitioned_id(const Envelope& envelope, bool is_send);

// Those of the group's members that are of this job.
std::vector<int> world_ranks_of(MPI_Group group);

}  // namespace weft::mpi
