/* Call paths, a slow function, and a loop that sleeps between polls. The first argument chooses. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#include "../../recorder/programs/spin.h"

static int rank, token;
static volatile int turns;

__attribute__((noinline)) static void meet(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    turns = turns + 1;
}

/* These two have frames of one size, so that only a return address tells their calls apart. */
__attribute__((noinline)) static void from_left(void) {
    meet();
    turns = turns + 2;
}

__attribute__((noinline)) static void from_right(void) {
    meet();
    turns = turns + 3;
}

__attribute__((noinline)) static void with_array(int size) {
    volatile char array[size];
    array[0] = 1;
    from_left();
    turns = array[0];
}

static void take_paths(int count) {
    for (int turn = 0; turn < count; ++turn) {
        if (turn % 3 == 0) from_left();
        from_right();
        with_array(1 + turn % 100);
    }
}

__attribute__((noinline)) static void assemble(void) { spin(60); }
__attribute__((noinline)) static void relax(void) { spin(rank == 1 ? 50 : 1); }

static void be_slow(void) {
    for (int step = 0; step < 6; ++step) {
        assemble();
        relax();
        MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
}

static void doze(void) {
    MPI_Request request;
    if (rank == 1) usleep(200000);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done;) {
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        if (!is_done) usleep(2000);
    }
}

/* The values do not fit the narrow classes of events. */
static void send_wide(void) {
    enum { count = 300 };
    MPI_Request requests[count];
    static int received[count];
    for (int i = 0; i < count; ++i) MPI_Irecv(&received[i], 1, MPI_INT, rank, 32600 + i, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < count; ++i) MPI_Send(&token, 1, MPI_INT, rank, 32600 + i, MPI_COMM_WORLD);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "paths") == 0) take_paths(3000);
    if (strcmp(argv[1], "slow") == 0) be_slow();
    if (strcmp(argv[1], "doze") == 0) doze();
    if (strcmp(argv[1], "wide") == 0) send_wide();
    if (strcmp(argv[1], "stuck") == 0) {
        spin(2500);
        _exit(0);
    }
    MPI_Finalize();
    return 0;
}
