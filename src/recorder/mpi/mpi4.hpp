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

// The forms for large counts of one-sided calls and of I/O.
using LargePut = int(const void*, MPI_Count, MPI_Datatype, int, MPI_Aint, MPI_Count, MPI_Datatype, MPI_Win);
using LargeGet = int(void*, MPI_Count, MPI_Datatype, int, MPI_Aint, MPI_Count, MPI_Datatype, MPI_Win);
using LargeAccumulate = int(const void*, MPI_Count, MPI_Datatype, int, MPI_Aint, MPI_Count, MPI_Datatype, MPI_Op,
                            MPI_Win);
using LargeGetAccumulate = int(const void*, MPI_Count, MPI_Datatype, void*, MPI_Count, MPI_Datatype, int, MPI_Aint,
                               MPI_Count, MPI_Datatype, MPI_Op, MPI_Win);
using LargeAllocate = int(MPI_Aint, MPI_Aint, MPI_Info, MPI_Comm, void*, MPI_Win*);
template <class Data>
using LargeTransfer = int(MPI_File, Data*, MPI_Count, MPI_Datatype);
template <class Data>
using LargeTransferAt = int(MPI_File, MPI_Offset, Data*, MPI_Count, MPI_Datatype);

// NOLINTBEGIN(bugprone-macro-parentheses): `Data` is a type.
#define TRANSFERS(verb, Data)                                                                                        \
    WithStatus<LargeTransfer<Data>> PMPI_File_##verb##_c, PMPI_File_##verb##_shared_c, PMPI_File_##verb##_all_c,     \
        PMPI_File_##verb##_ordered_c;                                                                                \
    WithStatus<LargeTransferAt<Data>> PMPI_File_##verb##_at_c, PMPI_File_##verb##_at_all_c;                          \
    WithRequest<LargeTransfer<Data>> PMPI_File_i##verb##_c, PMPI_File_i##verb##_shared_c, PMPI_File_i##verb##_all_c; \
    WithRequest<LargeTransferAt<Data>> PMPI_File_i##verb##_at_c, PMPI_File_i##verb##_at_all_c;                       \
    LargeTransfer<Data> PMPI_File_##verb##_all_begin_c, PMPI_File_##verb##_ordered_begin_c;                          \
    LargeTransferAt<Data> PMPI_File_##verb##_at_all_begin_c;
// NOLINTEND(bugprone-macro-parentheses)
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
int PMPI_Comm_create_from_group(MPI_Group, const char*, MPI_Info, MPI_Errhandler, MPI_Comm*);
int PMPI_Intercomm_create_from_groups(MPI_Group, int, MPI_Group, int, const char*, MPI_Info, MPI_Errhandler, MPI_Comm*);

int PMPI_Precv_init(void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info, MPI_Request*);
int PMPI_Pready(int, MPI_Request);
int PMPI_Pready_range(int, int, MPI_Request);
int PMPI_Parrived(MPI_Request, int, int*);

int PMPI_Win_create_c(void*, MPI_Aint, MPI_Aint, MPI_Info, MPI_Comm, MPI_Win*);
LargeAllocate PMPI_Win_allocate_c, PMPI_Win_allocate_shared_c;
LargePut PMPI_Put_c;
LargeGet PMPI_Get_c;
LargeAccumulate PMPI_Accumulate_c;
LargeGetAccumulate PMPI_Get_accumulate_c;
WithRequest<LargePut> PMPI_Rput_c;
WithRequest<LargeGet> PMPI_Rget_c;
WithRequest<LargeAccumulate> PMPI_Raccumulate_c;
WithRequest<LargeGetAccumulate> PMPI_Rget_accumulate_c;

TRANSFERS(read, void)
TRANSFERS(write, const void)
}

// Headers differ in which of these pointers are const. Without C linkage, these declarations only hide theirs.
int PMPI_Psend_init(const void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info, MPI_Request*);
int PMPI_Pready_list(int, const int*, MPI_Request);
int PMPI_Request_get_status_any(int, const MPI_Request*, int*, int*, MPI_Status*);
int PMPI_Request_get_status_all(int, const MPI_Request*, int*, MPI_Status*);
int PMPI_Request_get_status_some(int, const MPI_Request*, int*, int*, MPI_Status*);

#undef TRANSFERS
#undef SEND
#undef EXCHANGE
#undef COLLECTIVE

}  // namespace weft::mpi
