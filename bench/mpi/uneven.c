/* A job whose rank 2 computes FACTOR times as much as the others.
   Usage: uneven halo|ring|reduce|pipeline STEPS ITERATIONS FACTOR */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static volatile double sink;

__attribute__((noinline)) static void compute(long iterations) {
    double value = sink;
    for (long i = 0; i < iterations; ++i) value = value * 0.5 + 1;
    sink = value;
}

static void shift(int to, int from) {
    double out = 0, in = 0;
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, to, 0, &in, 1, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
    if (argc != 5) return 2;
    MPI_Init(&argc, &argv);
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int is_halo = strcmp(argv[1], "halo") == 0, is_pipeline = strcmp(argv[1], "pipeline") == 0;
    const int shifts = is_halo || strcmp(argv[1], "ring") == 0, reduces = is_halo || strcmp(argv[1], "reduce") == 0;
    const long steps = strtol(argv[2], NULL, 10);
    const long iterations = strtol(argv[3], NULL, 10) * (rank == 2 ? strtol(argv[4], NULL, 10) : 1);
    double value = 0;
    for (long step = 0; step < steps; ++step) {
        if (shifts) {
            shift((rank + 1) % size, (rank + size - 1) % size);
            shift((rank + size - 1) % size, (rank + 1) % size);
        }
        if (is_pipeline && rank > 0) MPI_Recv(&value, 1, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        compute(iterations);
        if (is_pipeline && rank + 1 < size) MPI_Ssend(&value, 1, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);
        if (reduces) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
