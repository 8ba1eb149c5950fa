// The MPI that the program has started. The wrappers are linked to none, so they fit every library of their ABI, under
// whatever name and however it was loaded. Their own calls go straight to it, and no tool sees them.
#pragma once

#include <mpi.h>

#include "attachment.hpp"

// clang-format off
#define WEFT_USED_FUNCTIONS(X) \
    X(Cart_shift) X(Cartdim_get) X(Comm_create_keyval) X(Comm_dup) X(Comm_free) X(Comm_free_keyval) X(Comm_get_attr) \
    X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_set_attr) X(Comm_size) X(Comm_test_inter) \
    X(Dist_graph_neighbors) X(Dist_graph_neighbors_count) X(Error_class) X(Finalized) X(Get_count) X(Get_elements_x) \
    X(Graph_neighbors) X(Graph_neighbors_count) X(Group_free) X(Group_size) X(Group_translate_ranks) X(Iallreduce) \
    X(Igather) X(Irecv) X(Iscatter) X(Isend) X(Query_thread) X(Request_get_status) X(Send) X(Test) X(Test_cancelled) \
    X(Get_library_version) X(Topo_test) X(Type_size_x) X(Wait)
// clang-format on

// Open MPI's predefined handles are the addresses of its variables.
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, variable) static_cast<type>(weft::mpi::pmpi.variable)
// clang-format off
#define WEFT_USED_VARIABLES(X) \
    X(ompi_message_no_proc) X(ompi_mpi_byte) X(ompi_mpi_char) X(ompi_mpi_comm_null) X(ompi_mpi_comm_self) \
    X(ompi_mpi_comm_world) X(ompi_mpi_datatype_null) X(ompi_mpi_double) X(ompi_mpi_float) X(ompi_mpi_group_null) \
    X(ompi_mpi_int) X(ompi_mpi_int64_t) X(ompi_mpi_long) X(ompi_mpi_op_max) X(ompi_request_null)
// clang-format on
#else
#define WEFT_USED_VARIABLES(X)
#endif

namespace weft::mpi {

struct Library {
// NOLINTBEGIN(bugprone-macro-parentheses): these declare members.
#define WEFT_FUNCTION(name) decltype(&PMPI_##name) name;
#define WEFT_VARIABLE(name) void* name;
    // NOLINTEND(bugprone-macro-parentheses)
    WEFT_USED_FUNCTIONS(WEFT_FUNCTION)
    WEFT_USED_VARIABLES(WEFT_VARIABLE)
#undef WEFT_FUNCTION
#undef WEFT_VARIABLE
};

inline constinit Library pmpi{};
inline constinit Front front{};

// Sets those two. Gives the name of something that the MPI lacks, or null.
const char* bind_library(const Front& given);

// For attributes, in place of MPI_COMM_NULL_COPY_FN, which may be a function of the MPI.
int copy_nothing(MPI_Comm comm, int key, void* extra, void* value, void* copy, int* is_copied);

}  // namespace weft::mpi
