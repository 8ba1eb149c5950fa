// The energy of all pairs of particles, shared out over the MPI ranks. It knows nothing of Weft.
// docs/tutorial-mpi.md finds out why it is slow.

#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { particles = 4000, steps = 40 };

static double position[particles];

static int owner(int particle, int ranks) { return particle * ranks / particles; }

static double add_up_pairs(int rank, int ranks) {
    double energy = 0;
    for (int i = 0; i < particles; ++i) {
        if (owner(i, ranks) != rank) continue;
        for (int j = 0; j < i; ++j) energy += 1 / sqrt(position[i] - position[j]);
    }
    return energy;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    double energy = 0;
    for (int step = 1; step <= steps; ++step) {
        for (int i = 0; i < particles; ++i) position[i] = (double)i * step;
        energy = add_up_pairs(rank, ranks);
        MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("energy: %.0f\n", energy);
    MPI_Finalize();
    return 0;
}
