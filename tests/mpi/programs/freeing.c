/* Rank 0 frees a receive whose message is sent only after MPI_Request_free() has been entered. */
#include <mpi.h>

#include <dlfcn.h>
#include <stddef.h>

enum { go, message, sent };

/* The wrapper of MPI_Request_free() asks this. Calls under such names are not recorded. */
__attribute__((visibility("default"))) int PMPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
    int (*next)(MPI_Request, int*, MPI_Status*) = NULL;
    *(void**)&next = dlsym(RTLD_NEXT, "PMPI_Request_get_status");
    PMPI_Sendrecv(NULL, 0, MPI_INT, 1, go, NULL, 0, MPI_INT, 1, sent, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    do {
        next(request, flag, status);
    } while (!*flag);
    return MPI_SUCCESS;
}

int main(int argc, char** argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_INT, 1, message, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    } else {
        PMPI_Recv(NULL, 0, MPI_INT, 0, go, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, message, MPI_COMM_WORLD);
        PMPI_Send(NULL, 0, MPI_INT, 0, sent, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
