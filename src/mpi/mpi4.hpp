// The recorded functions that MPI 4 has added. A library may have them although the header of its ABI that Weft is
// built with does not. Where the header declares one too, the compiler checks that the two agree.
#pragma once

#include <mpi.h>

namespace weft::mpi {

// Each function has a form for large counts, whose name ends in _c.
template <class Count, class Offset>
struct Signatures {
    using Type = MPI_Datatype;
    using Comm = MPI_Comm;

    using Send = int(const void*, Count, Type, int, int, Comm);
    using Receive = int(void*, Count, Type, int, int, Comm);
    using Sendrecv = int(const void*, Count, Type, int, int, void*, Count, Type, int, int, Comm);
    using Sendrecv_replace = int(void*, Count, Type, int, int, int, int, Comm);
    using Mrecv = int(void*, Count, Type, MPI_Message*);

    using Bcast = int(void*, Count, Type, int, Comm);
    using Gather = int(const void*, Count, Type, void*, Count, Type, int, Comm);
    using Gatherv = int(const void*, Count, Type, void*, const Count*, const Offset*, Type, int, Comm);
    using Scatterv = int(const void*, const Count*, const Offset*, Type, void*, Count, Type, int, Comm);
    using Reduce = int(const void*, void*, Count, Type, MPI_Op, int, Comm);
    using Allreduce = int(const void*, void*, Count, Type, MPI_Op, Comm);
    using Reduce_scatter = int(const void*, void*, const Count*, Type, MPI_Op, Comm);
    using Allgather = int(const void*, Count, Type, void*, Count, Type, Comm);
    using Allgatherv = int(const void*, Count, Type, void*, const Count*, const Offset*, Type, Comm);
    using Alltoallv = int(const void*, const Count*, const Offset*, Type, void*, const Count*, const Offset*, Type,
                          Comm);
    using Alltoallw = int(const void*, const Count*, const Offset*, const Type*, void*, const Count*, const Offset*,
                          const Type*, Comm);
    using Neighbor_alltoallw = int(const void*, const Count*, const MPI_Aint*, const Type*, void*, const Count*,
                                   const MPI_Aint*, const Type*, Comm);
};
using Small = Signatures<int, int>;
using Large = Signatures<MPI_Count, MPI_Aint>;

template <class Function, class... More>
struct Extended;
template <class... Parameters, class... More>
struct Extended<int(Parameters...), More...> {
    using Signature = int(Parameters..., More...);
};
template <class Function>
using WithStatus = typename Extended<Function, MPI_Status*>::Signature;
template <class Function>
using WithRequest = typename Extended<Function, MPI_Request*>::Signature;
template <class Function>
using Persistent = typename Extended<Function, MPI_Info, MPI_Request*>::Signature;

#define SEND(name, i_name)       \
    Large::Send PMPI_##name##_c; \
    WithRequest<Large::Send> PMPI_##i_name##_c, PMPI_##name##_init_c;
#define EXCHANGE(name, i_name)               \
    WithStatus<Large::name> PMPI_##name##_c; \
    WithRequest<Small::name> PMPI_##i_name;  \
    WithRequest<Large::name> PMPI_##i_name##_c;
#define COLLECTIVE(name, i_name, like)          \
    Large::like PMPI_##name##_c;                \
    WithRequest<Large::like> PMPI_##i_name##_c; \
    Persistent<Small::like> PMPI_##name##_init; \
    Persistent<Large::like> PMPI_##name##_init_c;

extern "C" {
SEND(Send, Isend)
SEND(Bsend, Ibsend)
SEND(Ssend, Issend)
SEND(Rsend, Irsend)
WithStatus<Large::Receive> PMPI_Recv_c;
WithRequest<Large::Receive> PMPI_Irecv_c, PMPI_Recv_init_c;
EXCHANGE(Sendrecv, Isendrecv)
EXCHANGE(Sendrecv_replace, Isendrecv_replace)
WithStatus<Large::Mrecv> PMPI_Mrecv_c;
WithRequest<Large::Mrecv> PMPI_Imrecv_c;
int PMPI_Buffer_detach_c(void*, MPI_Count*);

Persistent<int(MPI_Comm)> PMPI_Barrier_init;
COLLECTIVE(Bcast, Ibcast, Bcast)
COLLECTIVE(Scatter, Iscatter, Gather)
COLLECTIVE(Scatterv, Iscatterv, Scatterv)
COLLECTIVE(Gather, Igather, Gather)
COLLECTIVE(Gatherv, Igatherv, Gatherv)
COLLECTIVE(Reduce, Ireduce, Reduce)
COLLECTIVE(Allreduce, Iallreduce, Allreduce)
COLLECTIVE(Allgather, Iallgather, Allgather)
COLLECTIVE(Allgatherv, Iallgatherv, Allgatherv)
COLLECTIVE(Alltoall, Ialltoall, Allgather)
COLLECTIVE(Alltoallv, Ialltoallv, Alltoallv)
COLLECTIVE(Alltoallw, Ialltoallw, Alltoallw)
COLLECTIVE(Reduce_scatter, Ireduce_scatter, Reduce_scatter)
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, Allreduce)
COLLECTIVE(Scan, Iscan, Allreduce)
COLLECTIVE(Exscan, Iexscan, Allreduce)
COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, Allgather)
COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, Allgatherv)
COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, Allgather)
COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, Alltoallv)
COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, Neighbor_alltoallw)

int PMPI_Comm_idup_with_info(MPI_Comm, MPI_Info, MPI_Comm*, MPI_Request*);
}

#undef SEND
#undef EXCHANGE
#undef COLLECTIVE

}  // namespace weft::mpi
