// The behaviour of collective operations. See point_to_point.hpp.
#pragma once

#include "../handles/neighbours.hpp"
#include "point_to_point.hpp"

namespace weft::mpi {

// How much of a collective operation's data is this rank's. Each looks only at arguments that count on every rank.

struct NoData {
    static std::uint64_t bytes(const Communicator& /*communicator*/, auto... /*all*/) { return 0; }
};

// An argument that is either one value for all ranks, or an array with one for each.
template <class Value>
Value for_rank(std::type_identity_t<Value> same, int /*rank*/) {
    return same;
}
template <class Value, class Element>
requires std::convertible_to<Element, Value> Value for_rank(const Element* each, int rank) {
    return each != nullptr ? each[rank] : Value{};
}

template <std::size_t Count, std::size_t Type>
struct Block {
    static std::uint64_t of_rank(int rank, auto... all) {
        return bytes_of(for_rank<MPI_Count>(argument<Count>(all...), rank),
                        for_rank<MPI_Datatype>(argument<Type>(all...), rank));
    }
    static std::uint64_t bytes(const Communicator& communicator, auto... all) {
        return of_rank(communicator.member, all...);
    }
};

template <std::size_t Count, std::size_t Type>
struct AllBlocks {
    static std::uint64_t bytes(const Communicator& communicator, auto... all) {
        if constexpr (std::is_integral_v<decltype(argument<Count>(all...))>) {
            return communicator.size * Block<Count, Type>::of_rank(0, all...);
        } else {
            std::uint64_t sum = 0;
            for (int rank = 0; rank < communicator.size; ++rank) sum += Block<Count, Type>::of_rank(rank, all...);
            return sum;
        }
    }
};

template <std::size_t Count, std::size_t Type>
struct NeighbourBlocks {
    static std::uint64_t bytes(const Communicator& communicator, auto... all) {
        std::uint64_t sum = 0;
        int block = 0;
        for (const int destination : *communicator.destinations) {
            if (destination != MPI_PROC_NULL) sum += Block<Count, Type>::of_rank(block, all...);
            ++block;
        }
        return sum;
    }
};

template <std::size_t Buffer, class Usual, class InPlace>
struct UnlessInPlace {
    static std::uint64_t bytes(const Communicator& communicator, auto... all) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): that is what the constant is
        return argument<Buffer>(all...) == MPI_IN_PLACE ? InPlace::bytes(communicator, all...)
                                                        : Usual::bytes(communicator, all...);
    }
};

// The value is the number of parameters after the communicator.
enum class Form : std::uint8_t { blocking, immediate, persistent };

// Between two groups, the root passes MPI_ROOT, and the others of its group take no part.
inline void set_root(Operation& operation, const Communicator& communicator, int root) {
    if (communicator.is_inter && root == MPI_ROOT) {
        operation.root = world.member;
    } else if (communicator.is_inter && root == MPI_PROC_NULL) {
        operation.pattern = Pattern::other;
    } else {
        operation.root = std::max(any, communicator.peers->world_rank(root));
    }
}

// Records a blocking operation in which each member may wait for all others, and gives its sequence number.
inline std::uint64_t meet_all(Call& call, Communicator& members, std::uint64_t bytes = 0) {
    Operation operation = members.next_operation(Pattern::all_to_all);
    operation.bytes = bytes;
    call.collective(operation, no_request);
    return operation.sequence;
}

inline RequestPointer collective_request(const Operation& operation) {
    RequestPointer request = new_request(Request::Kind::collective);
    request->operation = operation;
    return request;
}

inline void keep_or_abandon(Call& call, RequestPointer request, int result, const MPI_Request* handle) {
    if (result != MPI_SUCCESS) return request->abandon(call);
    keep_request(call, *handle, std::move(request));
}

template <Form How, Pattern Shape, class Data>
struct Collective {
    static int run(Name name, auto next, auto... all) {
        constexpr auto after_communicator = static_cast<std::size_t>(How);
        Call call{name};
        MPI_Comm handle = argument_from_end<after_communicator>(all...);
        Communicator* communicator = find_communicator(handle);
        if (communicator == nullptr) return call.returned(next(all...));

        if (Shape == Pattern::neighbours && !communicator->destinations) meet_neighbours(handle, *communicator);
        Operation operation = communicator->next_operation(Shape);
        // Between two groups, other arguments count.
        if (!communicator->is_inter) operation.bytes = Data::bytes(*communicator, all...);
        if constexpr (Shape == Pattern::one_to_all || Shape == Pattern::all_to_one)
            set_root(operation, *communicator, argument_from_end<after_communicator + 1>(all...));
        if constexpr (How == Form::blocking) {
            call.collective(operation, no_request);
            return call.returned(next(all...));
        } else {
            RequestPointer request = collective_request(operation);
            request->is_persistent = How == Form::persistent;
            if (How == Form::immediate) request->start(call);
            const int result = call.returned(next(all...));
            keep_or_abandon(call, std::move(request), result, argument_from_end<0>(all...));
            return result;
        }
    }
};

}  // namespace weft::mpi
