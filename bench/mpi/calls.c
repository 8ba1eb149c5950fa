/* What one MPI call costs, without a second processor's noise: a rank sends small messages to itself.
 * Prints nanoseconds for one call of each kind. */
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { batch = 16 };

static MPI_Comm comm;
static int self;
static long out, in[batch];
static MPI_Request requests[2 * batch];

static void receive(void) {
    for (int i = 0; i < batch; ++i) MPI_Recv(&in[i], 1, MPI_LONG, self, i, comm, MPI_STATUS_IGNORE);
}

static void post(void) {
    for (int i = 0; i < batch; ++i) MPI_Irecv(&in[i], 1, MPI_LONG, self, i, comm, &requests[i]);
}

static void send_to_posted(void) {
    for (int i = 0; i < batch; ++i) MPI_Send(&out, 1, MPI_LONG, self, i, comm);
}

static void start_send(void) {
    for (int i = 0; i < batch; ++i) MPI_Isend(&out, 1, MPI_LONG, self, i, comm, &requests[batch + i]);
}

static void wait_for_receive(void) {
    for (int i = 0; i < batch; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void wait_for_send(void) {
    for (int i = 0; i < batch; ++i) MPI_Wait(&requests[batch + i], MPI_STATUS_IGNORE);
}

static void poll(void) {
    for (int i = 0, flag = 0; i < batch; ++i) MPI_Test(&requests[i], &flag, MPI_STATUS_IGNORE);
}

/* One round leaves nothing in flight. */
static struct {
    const char* name;
    void (*run)(void);
    double seconds;
} steps[] = {
    {"MPI_Isend", start_send},
    {"MPI_Recv", receive},
    {"MPI_Wait, for a send", wait_for_send},
    {"MPI_Irecv", post},
    {"MPI_Test, in vain", poll},
    {"MPI_Send", send_to_posted},
    {"MPI_Wait, for a receive", wait_for_receive},
};

int main(int argc, char** argv) {
    enum { step_count = sizeof steps / sizeof *steps };
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &self);
    const int rounds = argc > 1 ? atoi(argv[1]) / batch : 1;
    for (int round = 0; round < rounds; ++round) {
        double before = MPI_Wtime();
        for (int i = 0; i < step_count; ++i) {
            steps[i].run();
            const double after = MPI_Wtime();
            steps[i].seconds += after - before;
            before = after;
        }
    }
    for (int i = 0; i < step_count; ++i) printf("%s\t%f\n", steps[i].name, steps[i].seconds * 1e9 / rounds / batch);
    MPI_Finalize();
    return 0;
}
