/* Rank 1 sends three messages to rank 0, and both then add up. It can be built as a program, or with
 *
 *     MODULE    as a library whose `job` does that
 *     AT_LOAD   as one that does it in its constructor */
#include <mpi.h>

#include <stddef.h>
#include <stdio.h>

/* The loader fills this in before any of the program runs. */
int (*send_function)(const void*, int, MPI_Datatype, int, int, MPI_Comm) = MPI_Send;

#ifdef AT_LOAD
__attribute__((constructor))
#endif
void job(void) {
    int rank = 0, value = 7, sum = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int tag = 0; tag < 3; ++tag) {
        if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) (tag == 0 ? send_function : MPI_Send)(&tag, 1, MPI_INT, 0, tag, MPI_COMM_WORLD);
    }
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("sum %d%s\n", sum, send_function == MPI_Send ? "" : ", but MPI_Send has two addresses");
    MPI_Finalize();
}

#if !defined MODULE && !defined AT_LOAD
int main(void) { job(); }
#endif
