// The behaviours of partitioned communication, whose partitions count as one message. See point_to_point.hpp.
#pragma once

#include "point_to_point.hpp"

namespace weft::mpi {

struct PartitionedSendInit {
    static int run(Name name, auto next, const void* data, int partition_count, MPI_Count count, MPI_Datatype type,
                   int destination, int tag, MPI_Comm comm, MPI_Info info, MPI_Request* handle) {
        Call call{name};
        const int result =
            call.returned(next(data, partition_count, count, type, destination, tag, comm, info, handle));
        if (result != MPI_SUCCESS) return result;
        const std::optional<Outgoing> outgoing = Outgoing::of(partition_count * count, type, destination, tag, comm);
        if (!outgoing) return result;

        auto partitions = std::make_unique<Partitions>();
        partitions->outgoing = *outgoing;
        partitions->outgoing.to.communicator = next_partitioned_id(outgoing->to, true);
        partitions->count = partition_count;
        RequestPointer request = new_request(Request::Kind::partitioned_send);
        request->is_persistent = true;
        request->partitions = partitions.get();
        keep_request(call, *handle, std::move(request));
        partitioned_sends.put(*handle, std::move(partitions));
        return result;
    }
};

struct PartitionedReceiveInit {
    static int run(Name name, auto next, void* data, int partition_count, MPI_Count count, MPI_Datatype type,
                   int source, int tag, MPI_Comm comm, MPI_Info info, MPI_Request* handle) {
        Call call{name};
        const int result = call.returned(next(data, partition_count, count, type, source, tag, comm, info, handle));
        if (RequestPointer request = result == MPI_SUCCESS ? receive_request(source, tag, comm) : nullptr) {
            request->incoming.from.communicator = next_partitioned_id(request->incoming.from, false);
            request->is_persistent = true;
            // Both ends must have the same size, so the status is not needed.
            request->partitioned_bytes = bytes_of(partition_count * count, type);
            keep_request(call, *handle, std::move(request));
        }
        return result;
    }
};

struct Ready {
    static std::int64_t count_of(int /*partition*/, MPI_Request /*handle*/) { return 1; }
    static std::int64_t count_of(int low, int high, MPI_Request /*handle*/) { return std::int64_t{high} - low + 1; }
    static std::int64_t count_of(int length, const int* /*list*/, MPI_Request /*handle*/) { return length; }

    static int run(Name name, auto next, auto... all) {
        Call call{name};
        Partitions* partitions = partitioned_sends.find(argument_from_end<0>(all...));
        const std::int64_t count = count_of(all...);
        if (partitions == nullptr || count <= 0 || count > partitions->count) return call.returned(next(all...));

        const bool is_last = (partitions->unready -= static_cast<int>(count)) == 0;
        if (is_last) call.send(partitions->outgoing.to, partitions->outgoing.bytes, partitions->id);
        const int result = call.returned(next(all...));
        if (result == MPI_SUCCESS) return result;
        partitions->unready += static_cast<int>(count);
        if (is_last) call.send_failed(partitions->outgoing.to, partitions->id);
        return result;
    }
};

}  // namespace weft::mpi
