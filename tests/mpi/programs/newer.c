/* Calls that MPI 4 has added, on two ranks. With the argument `session`, it does without MPI_Init. */
#include <mpi.h>

#include <stdio.h>

static void use_session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(int argc, char** argv) {
    if (argc > 1) return use_session(), 0;
    int rank = 0, in[5] = {0}, sum = 0;
    MPI_Request request;
    MPI_Comm copy;
    MPI_Info early;
    MPI_Info_create(&early);
    MPI_Info_free(&early);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_idup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    const int out[3] = {10 + rank};
    MPI_Isendrecv(out, 3, MPI_INT, 1 - rank, 4, in, 5, MPI_INT, 1 - rank, 4, copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Allreduce_init(in, &sum, 1, MPI_INT, MPI_SUM, copy, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; ++round) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    use_session();
    if (rank == 0) printf("sum %d\n", sum);
    MPI_Finalize();
    return 0;
}
