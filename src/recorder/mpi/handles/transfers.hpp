// The two ends of a message, from MPI's arguments to events.
#pragma once

#include <array>
#include <optional>

#include "../call.hpp"
#include "communicators.hpp"

namespace weft::mpi {

// Asking MPI for a size takes a tenth of a recorded send. A predefined datatype keeps its handle for good, so those of
// the usual ones are looked up in a table that does not change once calls are recorded.
struct KnownType {
    MPI_Datatype handle;
    std::uint64_t bytes;
};
inline constinit std::array<KnownType, 64> known_types{};
inline KnownType& slot_for(MPI_Datatype type) {
    return known_types[std::hash<MPI_Datatype>{}(type)*0x9E3779B97F4A7C15 >> 58];
}
void learn_usual_types();
std::uint64_t ask_size_of(MPI_Datatype type);

inline std::uint64_t bytes_of(MPI_Count count, MPI_Datatype type) {
    if (count <= 0) return 0;
    const KnownType& known = slot_for(type);
    return static_cast<std::uint64_t>(count) * (known.handle == type ? known.bytes : ask_size_of(type));
}

struct Outgoing {
    // None for MPI_PROC_NULL, a rank of another job, or wrong arguments.
    static std::optional<Outgoing> of(MPI_Count count, MPI_Datatype type, int destination, int tag, MPI_Comm handle) {
        const Communicator* communicator = find_communicator(handle);
        const int peer = communicator != nullptr ? communicator->peers->world_rank(destination) : -1;
        if (peer < 0 || tag < 0) return std::nullopt;
        return Outgoing{{peer, tag, communicator->id}, bytes_of(count, type)};
    }

    Envelope to;
    std::uint64_t bytes = 0;
};

struct Incoming {
    // None for MPI_PROC_NULL, a rank of another job, or wrong arguments.
    static std::optional<Incoming> of(int source, int tag, MPI_Comm handle) {
        const Communicator* communicator = find_communicator(handle);
        if (communicator == nullptr || (tag < 0 && tag != MPI_ANY_TAG)) return std::nullopt;
        const bool is_any = source == MPI_ANY_SOURCE;
        const int peer = is_any ? any : communicator->peers->world_rank(source);
        if (peer < 0 && !is_any) return std::nullopt;
        return Incoming{{peer, tag == MPI_ANY_TAG ? any : tag, communicator->id},
                        is_any && communicator != &world ? communicator->peers : nullptr};
    }

    // With the wildcards filled in. The peer is negative if it is of another job.
    Envelope actual(const MPI_Status& status) const {
        const int peer = from.peer != any ? from.peer
                         : peers          ? peers->world_rank(status.MPI_SOURCE)
                                          : status.MPI_SOURCE;
        return {peer, from.tag != any ? from.tag : status.MPI_TAG, from.communicator};
    }

    // Records how the receive has ended.
    void complete(Call& call, const MPI_Status& status, int error, RequestId request) const;

    Envelope from;
    std::shared_ptr<const Peers> peers;  // only where the source needs translating afterwards
};

// Whether a receive that has ended so has used up a message.
bool has_taken_message(int error);

// A status to read, even if the program wants none.
class Status {
public:
    explicit Status(MPI_Status* theirs) : used_{theirs == MPI_STATUS_IGNORE ? &own_ : theirs} {}
    Status(const Status&) = delete;
    Status& operator=(const Status&) = delete;
    MPI_Status* get() const { return used_; }

private:
    MPI_Status own_{};
    MPI_Status* used_;
};

}  // namespace weft::mpi
