// The behaviours of calls that start and end MPI, and that make communicators. See point_to_point.hpp.
#pragma once

#include "collectives.hpp"
#include "session.hpp"

namespace weft::mpi {

// A region and no more.
struct Plain {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        return call.returned(next(all...));
    }
};

struct Init {
    static int run(Name name, auto next, auto... all) {
        const auto entry = std::chrono::steady_clock::now();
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

inline void announce(const Communicator& made, CommunicatorId parent_id) {
    Call::communicator(made.id, parent_id, made.size, made.member);
}

// All members of the first argument make the last.
struct Derive {
    static int run(Name name, auto next, MPI_Comm parent_handle, auto... rest) {
        Call call{name};
        Communicator* parent = find_communicator(parent_handle);
        if (parent == nullptr) return call.returned(next(parent_handle, rest...));
        const Operation operation = next_operation(*parent, Pattern::all_to_all);
        call.collective(operation, no_request);
        const int result = call.returned(next(parent_handle, rest...));
        const MPI_Comm* made = argument_from_end<0>(rest...);
        if (result == MPI_SUCCESS && *made != MPI_COMM_NULL)
            announce(derive_communicator(*made, parent->id, operation.sequence), parent->id);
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
        RequestPointer request = collective_request(next_operation(*parent, Pattern::all_to_all));
        request->start(call);
        announce(promise_duplicate(*argument<Made>(all...), *parent, request->operation.sequence), parent->id);
        keep_request(call, *argument_from_end<0>(all...), std::move(request));
        return result;
    }
};

// Only the members of the last argument make it.
template <std::size_t Tag>
struct Assemble {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        const int result = call.returned(next(all...));
        const MPI_Comm* made = argument_from_end<0>(all...);
        if (result == MPI_SUCCESS && *made != MPI_COMM_NULL)
            announce(assemble_communicator(*made, argument<Tag>(all...)), 0);
        return result;
    }
};

}  // namespace weft::mpi
