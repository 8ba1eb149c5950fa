// The behaviours of MPI-IO. The file is the first argument, and the datatype follows the count. See point_to_point.hpp.
#pragma once

#include "shared_objects.hpp"

namespace weft::mpi {

struct File {
    void announce(CommunicatorId parent, auto... all) const { lasting::file(members.id, parent, argument<1>(all...)); }

    Communicator members;
    RequestId split = no_request;  // a file has at most one split collective under way

    static Registry<MPI_File, File>& registry;
};
// Never destroyed: a program may call MPI from a destructor of its own.
inline Registry<MPI_File, File>& File::registry = *new Registry<MPI_File, File>;

enum class Who : std::uint8_t { alone, together };

template <FileOperation What, Who By, std::size_t Count>
struct Transfer {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        if (File* file = File::registry.find(argument<0>(all...))) {
            const std::uint64_t bytes = Block<Count, Count + 1>::of_rank(0, all...);
            if (By == Who::together) meet_all(call, file->members, bytes);
            call.io(file->members.id, What, bytes, no_request);
        }
        return call.returned(next(all...));
    }
};

inline RequestPointer start_transfer(Call& call, File& file, FileOperation what, Who by, std::uint64_t bytes) {
    RequestPointer request = new_request(by == Who::together ? Request::Kind::collective_io : Request::Kind::io);
    if (by == Who::together) {
        request->operation = file.members.next_operation(Pattern::all_to_all);
        request->operation.bytes = bytes;
    }
    request->start(call);
    call.io(file.members.id, what, bytes, request->id);
    return request;
}

template <FileOperation What, Who By, std::size_t Count>
struct ImmediateTransfer {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        File* file = File::registry.find(argument<0>(all...));
        if (file == nullptr) return call.returned(next(all...));
        RequestPointer request = start_transfer(call, *file, What, By, Block<Count, Count + 1>::of_rank(0, all...));
        const int result = call.returned(next(all...));
        keep_or_abandon(call, std::move(request), result, argument_from_end<0>(all...));
        return result;
    }
};

// An MPI may make the members wait for each other in either half of a split collective, so each is an operation.
template <FileOperation What, std::size_t Count>
struct BeginTransfer {
    static int run(Name name, auto next, auto... all) {
        Call call{name};
        File* file = File::registry.find(argument<0>(all...));
        if (file == nullptr) return call.returned(next(all...));
        const std::uint64_t bytes = Block<Count, Count + 1>::of_rank(0, all...);
        const RequestId id = next_request_id();
        meet_all(call, file->members, bytes);
        call.io(file->members.id, What, bytes, id);
        const int result = call.returned(next(all...));
        if (result == MPI_SUCCESS) {
            file->split = id;
        } else {
            call.io_done(id);
        }
        return result;
    }
};

struct EndTransfer {
    static int run(Name name, auto next, MPI_File handle, auto... rest) {
        Call call{name};
        File* file = File::registry.find(handle);
        if (file != nullptr) meet_all(call, file->members);
        const int result = call.returned(next(handle, rest...));
        if (file != nullptr && file->split != no_request) call.io_done(std::exchange(file->split, no_request));
        return result;
    }
};

}  // namespace weft::mpi
