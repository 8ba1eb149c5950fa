/* Small MPI programs, of which the argument chooses one. */
#include <mpi.h>
#include <weft/regions.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

WEFT_EVENT(step, "step", WEFT_FIELD(int32, number))

static int rank, ranks;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void send_to(int peer, int tag) { MPI_Send(&tag, 1, MPI_INT, peer, tag, MPI_COMM_WORLD); }

static void receive_from(int peer, int tag) {
    int value = 0;
    MPI_Recv(&value, 1, MPI_INT, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void ping(void) {
    if (rank == 0) send_to(1, 1);
    receive_from(1 - rank, 1);
    if (rank == 1) send_to(0, 1);
}

static int rank_0_waits(void) { return system("weft print \"$WEFT_FOLDER\" 2>/dev/null | grep -q MPI_Wait") == 0; }

/* Rank 1 sleeps 50 ms before it sends to rank 0, once the trace shows that one waiting. They print times that bound the
 * wait, by a clock that Weft has no part in. */
static void late(void) {
    if (rank == 0) {
        MPI_Request request;
        int value = 0;
        MPI_Irecv(&value, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, &request);
        const double began = now_ns();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        printf("began %.0f\n", began);
    } else if (rank == 1) {
        while (!rank_0_waits()) usleep(1000);
        const double before = now_ns();
        usleep(50000);
        const double slept = now_ns() - before;
        send_to(0, 2);
        printf("slept %.0f sent %.0f\n", slept, now_ns());
    }
}

/* For half a second, messages of 1 MiB, which take longer than a good measurement of a clock is wrong by. */
static void chatter(void) {
    static char out[1 << 20], in[1 << 20];
    for (int round = 0; round < 10; ++round) {
        usleep(50000);
        for (int distance = 1; distance < ranks; ++distance) {
            MPI_Sendrecv(out, sizeof out, MPI_CHAR, (rank + distance) % ranks, 0, in, sizeof in, MPI_CHAR,
                         (rank + ranks - distance) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

static void* exchange(void* comm) {
    for (int i = 0; i < 100; ++i) {
        int in = 0;
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 1, *(MPI_Comm*)comm, &requests[0]);
        MPI_Isend(&i, 1, MPI_INT, (rank + 1) % ranks, 1, *(MPI_Comm*)comm, &requests[1]);
        for (int done = 0; !done; sched_yield()) MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

/* Two threads share each of two communicators. */
static void threads(void) {
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    pthread_t workers[4];
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    for (int i = 0; i < 4; ++i) pthread_create(&workers[i], NULL, exchange, &comms[i % 2]);
    for (int i = 0; i < 4; ++i) pthread_join(workers[i], NULL);
    MPI_Comm_free(&comms[1]);
}

static void stuck(void) {
    if (rank == 0) receive_from(1, 7);
    if (rank == 1) MPI_Ssend(&rank, 1, MPI_INT, 0, 8, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 0 is surely in its call once that has sent its message. */
static void aborting(void) {
    int value = 0;
    if (rank == 0) MPI_Sendrecv(&rank, 1, MPI_INT, 1, 1, &value, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    receive_from(0, 1);
    MPI_Abort(MPI_COMM_WORLD, 42);
}

static void polling(void) {
    for (int i = 0, flag = 0; i < 3000; ++i) MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

/* With options of its own, and a stream id that is another rank's. */
static weft_trace* open_own_trace(void) {
    const weft_entry model = {"model", "ocean", 0};
    const weft_options options = {.record_thread_id = true, .environment = &model, .environment_count = 1};
    weft_error error;
    weft_trace* trace = weft_open("own", &options, &error);
    if (error.code != 0) exit(3);
    return trace;
}

static void own_events(weft_trace* trace) {
    weft_error error;
    weft_stream* own = weft_open_stream(trace, (uint64_t)rank, &error);
    weft_stream* other = error.code == 0 ? weft_open_stream(trace, (uint64_t)(rank + 1) % 2, &error) : NULL;
    if (error.code != 0) exit(4);
    WEFT_RECORD(step, own, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    WEFT_RECORD(step, weft_thread_stream(trace), 2);
    if (!WEFT_RECORD(step, other, 3) || !WEFT_RECORD_AT(step, 1000, own, 4)) exit(5);
}

int main(int argc, char** argv) {
    const char* scene = argc > 1 ? argv[1] : "";
    weft_trace* early = strcmp(scene, "early_events") == 0 ? open_own_trace() : NULL;
    weft_enter(weft_thread_stream(early), "main");

    int provided = 0;
    MPI_Init_thread(&argc, &argv, strcmp(scene, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (strcmp(scene, "ping") == 0) ping();
    if (strcmp(scene, "late") == 0) late();
    if (strcmp(scene, "chatter") == 0 || early != NULL) chatter();
    if (strcmp(scene, "threads") == 0) threads();
    if (strcmp(scene, "stuck") == 0) stuck();
    if (strcmp(scene, "abort") == 0) aborting();
    if (strcmp(scene, "polling") == 0) polling();
    if (strcmp(scene, "own_events") == 0) own_events(open_own_trace());
    MPI_Finalize();

    weft_exit(weft_thread_stream(early), "main");
    return strcmp(scene, "fail") == 0 ? 3 : 0;
}
