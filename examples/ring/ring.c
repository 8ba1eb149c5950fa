/* A token goes around a ring of MPI ranks a few times, and each rank adds to it.
 *
 * Usage: mpirun -n 4 ring TRACE_FOLDER */
#include <mpi.h>
#include <weft/regions.h>
#include <weft/writer.h>

#include <stdio.h>

WEFT_EVENT(pass, "pass", WEFT_FIELD(int32, to), WEFT_FIELD(int32, token))

enum { laps = 3 };

static int take(weft_stream* stream, int from) {
    int token = 0;
    weft_enter(stream, "wait");
    MPI_Recv(&token, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    weft_exit(stream, "wait");
    return token;
}

static void give(weft_stream* stream, int to, int token) {
    WEFT_RECORD(pass, stream, to, token);
    MPI_Send(&token, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || ranks < 2) {
        if (rank == 0) fputs("usage: mpirun -n 4 ring TRACE_FOLDER\n", stderr);
        MPI_Finalize();
        return 2;
    }

    /* Without a weft_error to fill in, a failure is printed, and the program runs untraced. */
    weft_trace* trace = weft_open(argv[1], NULL, NULL);
    weft_stream* stream = weft_open_stream(trace, rank, NULL);

    const int left = (rank + ranks - 1) % ranks;
    const int right = (rank + 1) % ranks;
    for (int lap = 0, token = 0; lap < laps; ++lap) {
        if (rank != 0) token = take(stream, left);
        give(stream, right, token + 1);
        if (rank == 0) token = take(stream, left);
    }

    weft_close(trace);
    MPI_Finalize();
    return 0;
}
