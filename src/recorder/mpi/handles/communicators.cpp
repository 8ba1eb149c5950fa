#include "communicators.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <numeric>

namespace weft::mpi {
namespace {

// Each Communicator is an attribute of its MPI_Comm, so that it ends with it, however that is freed.
int attribute_key = MPI_KEYVAL_INVALID;
MPI_Group world_group{};  // MPI_GROUP_NULL once MPI is ending

// Asking for an attribute is slow, so some are remembered. They are void once any communicator has been freed.
std::atomic<std::uint64_t> era = 1;
struct Remembered {
    MPI_Comm handle;
    Communicator* communicator;
    std::uint64_t era;
};
using Memory = std::array<Remembered, 16>;
constinit Memory memory_of_process{};
constinit thread_local Memory memory_of_thread{};

struct Shared {
    std::mutex mutex;
    std::map<MPI_Comm, std::unique_ptr<Communicator>> promised;
    std::map<std::uint64_t, std::uint64_t> times_assembled;             // by members and tag
    std::map<std::uint64_t, std::array<std::uint64_t, 2>> partitioned;  // receives and sends, by route
};
// Never destroyed: a program may call MPI from a destructor of its own.
Shared& shared = *new Shared;

// SplitMix64's finalizer, in which each bit of the input changes half of the output.
std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
    std::uint64_t bits = seed * 0x9E3779B97F4A7C15 + value + 1;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

CommunicatorId id_from(std::uint64_t hash) { return std::max(static_cast<CommunicatorId>(hash), world_id + 1); }

MPI_Group group_of(MPI_Comm handle, bool remote) {
    MPI_Group group = MPI_GROUP_NULL;
    (remote ? pmpi.Comm_remote_group : pmpi.Comm_group)(handle, &group);
    return group;
}

// Translating every member is slow, so it is left until a communicator can have any of another job.
std::atomic<bool> has_met_other_job = false;

int count_traced(const Peers& peers) {
    int count = 0;
    for (int peer = 0; peer < peers.count(); ++peer) count += peers.world_rank(peer) >= 0 ? 1 : 0;
    return count;
}

std::unique_ptr<Communicator> describe(MPI_Comm handle) {
    auto made = std::make_unique<Communicator>();
    int is_inter = 0;
    pmpi.Comm_test_inter(handle, &is_inter);
    pmpi.Comm_rank(handle, &made->member);
    pmpi.Comm_size(handle, &made->size);
    made->is_inter = is_inter != 0;
    made->peers = std::make_shared<Peers>(group_of(handle, made->is_inter));
    if (made->is_inter) made->size += made->peers->count();
    if (made->is_inter && made->peers->world_rank(0) < 0) has_met_other_job = true;
    made->traced_size = made->size;
    if (has_met_other_job)
        made->traced_size =
            count_traced(*made->peers) + (made->is_inter ? count_traced(Peers{group_of(handle, false)}) : 0);
    return made;
}

// Of the first `most` members of each group. It is the same from either side of an intercommunicator.
std::uint64_t hash_members(MPI_Comm handle, const Communicator& communicator, int most) {
    const auto hash = [most](const Peers& peers) {
        std::uint64_t result = 0;
        for (int i = 0; i < std::min(most, peers.count()); ++i) result = mix(result, peers.world_rank(i));
        return result;
    };
    return hash(*communicator.peers) + (communicator.is_inter ? hash(Peers{group_of(handle, false)}) : 0);
}

Communicator& attach(MPI_Comm handle, std::unique_ptr<Communicator> communicator) {
    pmpi.Comm_set_attr(handle, attribute_key, communicator.get());
    return *communicator.release();
}

// A duplicate that was freed before its first use has left its promise behind, and its handle to another.
Communicator& attach_new(MPI_Comm handle, std::unique_ptr<Communicator> communicator) {
    const std::lock_guard lock{shared.mutex};
    shared.promised.erase(handle);
    return attach(handle, std::move(communicator));
}

int forget(MPI_Comm /*handle*/, int /*key*/, void* communicator, void* /*extra*/) {
    ++era;
    delete static_cast<Communicator*>(communicator);
    return MPI_SUCCESS;
}

Communicator* attached_to(MPI_Comm handle) {
    Communicator* communicator = nullptr;
    int is_set = 0;
    return pmpi.Comm_get_attr(handle, attribute_key, &communicator, &is_set) == MPI_SUCCESS && is_set != 0
               ? communicator
               : nullptr;
}

[[gnu::cold, gnu::noinline]] Communicator& meet(MPI_Comm handle) {
    const std::lock_guard lock{shared.mutex};
    if (Communicator* communicator = attached_to(handle)) return *communicator;
    if (auto promise = shared.promised.extract(handle)) return attach(handle, std::move(promise.mapped()));
    // MPI_COMM_SELF, or one whose making was not seen. Only its members can tell it from others.
    std::unique_ptr<Communicator> stranger = describe(handle);
    stranger->id = id_from(hash_members(handle, *stranger, stranger->size));
    return attach(handle, std::move(stranger));
}

[[gnu::noinline]] Communicator& look_up(MPI_Comm handle) {
    Communicator* known = attached_to(handle);
    return known != nullptr ? *known : meet(handle);
}

}  // namespace

Communicator& world = *new Communicator;

Peers::Peers() : count_{world.size} {}

Peers::Peers(MPI_Group group) : group_{group} {
    pmpi.Group_size(group, &count_);
    known_ = std::vector<std::atomic<int>>(count_);
}

Peers::~Peers() {
    if (group_ != MPI_GROUP_NULL && world_group != MPI_GROUP_NULL) pmpi.Group_free(&group_);
}

[[gnu::noinline]] int Peers::translate(int peer) const {
    int rank = MPI_UNDEFINED;
    pmpi.Group_translate_ranks(group_, 1, &peer, world_group, &rank);
    if (rank < 0) rank = -2;
    known_[peer].store(rank + 1, std::memory_order_relaxed);
    return rank;
}

void start_communicators() {
    pmpi.Comm_rank(MPI_COMM_WORLD, &world.member);
    pmpi.Comm_size(MPI_COMM_WORLD, &world.size);
    world.id = world_id;
    world.traced_size = world.size;
    world.peers = std::make_shared<Peers>();
    world_group = group_of(MPI_COMM_WORLD, false);
    pmpi.Comm_create_keyval(copy_nothing, forget, &attribute_key, nullptr);
}

void stop_communicators() {
    pmpi.Comm_free_keyval(&attribute_key);
    pmpi.Group_free(&world_group);
}

Communicator* find_other_communicator(MPI_Comm handle) {
    if (handle == MPI_COMM_NULL || handle == MPI_Comm{}) return nullptr;
    Memory& memory = has_concurrent_calls ? memory_of_thread : memory_of_process;
    Remembered& slot = memory[std::hash<MPI_Comm>{}(handle)*0x9E3779B97F4A7C15 >> 60];
    const std::uint64_t now = era.load(std::memory_order_acquire);
    if (slot.handle != handle || slot.era != now) [[unlikely]]
        slot = {handle, &look_up(handle), now};
    return slot.communicator;
}

// One operation may make several communicators, but no rank is in two of them, so their first members differ.
const Communicator& derive_communicator(MPI_Comm handle, CommunicatorId parent_id, std::uint64_t sequence) {
    std::unique_ptr<Communicator> made = describe(handle);
    made->id = id_from(mix(mix(parent_id, sequence), hash_members(handle, *made, 1)));
    return attach_new(handle, std::move(made));
}

const Communicator& promise_duplicate(MPI_Comm handle, const Communicator& parent, std::uint64_t sequence) {
    auto made = std::make_unique<Communicator>(same_members(parent, sequence));
    const std::lock_guard lock{shared.mutex};
    return *(shared.promised[handle] = std::move(made));
}

Communicator& assemble_communicator(MPI_Comm handle, std::uint64_t tag) {
    std::unique_ptr<Communicator> made = describe(handle);
    // Only the leaders of an intercommunicator's groups need to agree on the tag.
    const std::uint64_t kind = mix(hash_members(handle, *made, made->size), made->is_inter ? 0 : tag);
    {
        const std::lock_guard lock{shared.mutex};
        made->id = id_from(mix(kind, shared.times_assembled[kind]++));
    }
    return attach_new(handle, std::move(made));
}

Communicator same_members(const Communicator& parent, std::uint64_t sequence) {
    Communicator made = parent;
    made.id = id_from(mix(parent.id, sequence));
    made.operations = 0;
    made.destinations.reset();
    return made;
}

CommunicatorId next_partitioned_id(const Envelope& envelope, bool is_send) {
    // No sequence of operations gets this far.
    const std::uint64_t partitioned = mix(envelope.communicator, ~std::uint64_t{0});
    const std::lock_guard lock{shared.mutex};
    auto& set_up = shared.partitioned[mix(mix(partitioned, envelope.peer), envelope.tag)];
    return id_from(mix(partitioned, set_up[is_send ? 1 : 0]++));
}

std::vector<int> world_ranks_of(MPI_Group group) {
    int size = 0;
    if (group == MPI_GROUP_NULL || group == MPI_Group{} || world_group == MPI_GROUP_NULL) return {};
    pmpi.Group_size(group, &size);
    std::vector<int> members(size), ranks(size, MPI_UNDEFINED);
    std::iota(members.begin(), members.end(), 0);
    if (size > 0) pmpi.Group_translate_ranks(group, size, members.data(), world_group, ranks.data());
    std::erase_if(ranks, [](int rank) { return rank < 0; });
    return ranks;
}

}  // namespace weft::mpi
