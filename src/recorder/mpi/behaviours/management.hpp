// The behaviours of calls that start and end MPI, and that make communicators. See point_to_point.hpp.
#pragma once

#include "../session.hpp"
#include "collectives.hpp"

namespace weft::mpi {

struct Init {
    static int run(Name name, auto next, auto... all) {
        const auto entry = std::chrono::steady_clock::now();
        recorder::note_earlier_threads();
        const int result = next(all...);
        if (result == MPI_SUCCESS) start_session(name, entry);
        return result;
    }
};

struct Finalize {
    static int run(Name name, auto next) {
        const std::uint64_t age_ns = resume_for_finalize();
        if (trace == nullptr) return next();
        const int result = Call{name, age_ns}.returned(next());
        recorder::stop();
        weft_flush(std::exchange(trace, nullptr));
        return result;
    }
};

struct Abort {
    static int run(Name name, auto next, MPI_Comm comm, int code) {
        Call call{name};
        weft_flush(trace);
        return call.returned(next(comm, code));
    }
};

// Tools give other meanings to negative levels, and to further arguments. MPI itself ignores all.
struct Control {
    static int run(Name /*name*/, auto next, int level) {
        if (level >= 0) set_paused(level == 0);
        return next(level);
    }
};

inline void announce(const Communicator& made, CommunicatorId parent_id) {
    lasting::communicator(made.id, parent_id, made.size, made.member);
}

// All members of the first argument make the last.
struct Derive {
    static int run(Name name, auto next, MPI_Comm parent_handle, auto... rest) {
        Call call{name};
        Communicator* parent = find_communicator(parent_handle);
        if (parent == nullptr) return call.returned(next(parent_handle, rest...));
        const std::uint64_t sequence = meet_all(call, *parent);
        const int result = call.returned(next(parent_handle, rest...));
        const MPI_Comm* made = argument_from_end<0>(rest...);
        if (result == MPI_SUCCESS && *made != MPI_COMM_NULL)
            announce(derive_communicator(*made, parent->id, sequence), parent->id);
        return result;
    }
};

template <std::size_t Made>
struct ImmediateDuplicate {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        Communicator* parent = find_communicator(argument<0>(all...));
        const int result = call.returned(next(all...));
        if (parent == nullptr || result != MPI_SUCCESS) return result;
        RequestPointer request = collective_request(parent->next_operation(Pattern::all_to_all));
        request->start(call);
        announce(promise_duplicate(*argument<Made>(all...), *parent, request->operation.sequence), parent->id);
        keep_request(call, *argument_from_end<0>(all...), std::move(request));
        return result;
    }
};

inline std::uint64_t tag_number(int tag) { return static_cast<std::uint64_t>(tag); }
inline std::uint64_t tag_number(const char* tag) { return std::hash<std::string_view>{}(tag != nullptr ? tag : ""); }

// Only the members of the last argument make it, which is their first operation on it. Who they are is known only
// afterwards, so that is recorded then, with the time of the entry.
template <std::size_t Tag>
struct Assemble {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        const int result = next(all...);
        const MPI_Comm* handle = argument_from_end<0>(all...);
        if (result != MPI_SUCCESS || *handle == MPI_COMM_NULL) return call.returned(result);
        Communicator& made = assemble_communicator(*handle, tag_number(argument<Tag>(all...)));
        meet_all(call, made);
        announce(made, 0);
        return call.returned(result);
    }
};

struct NameCommunicator {
    static int run(Name name, auto next, MPI_Comm handle, const char* text) {
        Call call{name};
        const int result = call.returned(next(handle, text));
        if (const Communicator* named = result == MPI_SUCCESS ? find_communicator(handle) : nullptr)
            lasting::name(named->id, text);
        return result;
    }
};

}  // namespace weft::mpi
