/* Scenes whose events are known one by one. The argument names the scene. */
#include <mpi.h>

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORED MPI_STATUS_IGNORE

static int rank, out[1 << 18], in[1 << 18];

/* The same ranks in the opposite order, so that a member's number is not its world rank. */
static MPI_Comm reversed(void) {
    MPI_Comm comm;
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    return comm;
}

static MPI_Group only(int world_rank) {
    MPI_Group all, one;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &world_rank, &one);
    MPI_Group_free(&all);
    return one;
}

/* Two ranks. */
static void sends(void) {
    MPI_Request requests[2];
    if (rank == 1) {
        for (int i = 0; i < 6; ++i) MPI_Recv(in, 1 << 18, MPI_INT, 0, MPI_ANY_TAG, WORLD, IGNORED);
    } else {
        MPI_Isend(out, 1 << 18, MPI_INT, 1, 1, WORLD, &requests[0]);
        MPI_Issend(out, 1, MPI_INT, 1, 2, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Send_init(out, 1, MPI_INT, 1, 3, WORLD, requests);
        for (int i = 0; i < 2; ++i) {
            MPI_Start(requests);
            MPI_Wait(requests, IGNORED);
        }
        MPI_Request_free(requests);
        MPI_Issend(out, 1, MPI_INT, 1, 4, WORLD, requests);
        MPI_Request_free(requests);
        MPI_Isend(out, 1, MPI_INT, 1, 5, WORLD, requests);
        MPI_Wait(requests, IGNORED);
    }
    MPI_Barrier(WORLD);
}

/* One rank. Not every MPI can cancel a send. */
static void cancelled_send(void) {
    MPI_Request request;
    MPI_Status status;
    int is_done = 0, is_cancelled = 0;
    MPI_Issend(out, 1, MPI_INT, 0, 1, WORLD, &request);
    MPI_Cancel(&request);
    for (int i = 0; i < 1000 && !is_done; ++i) MPI_Test(&request, &is_done, &status);
    if (is_done) MPI_Test_cancelled(&status, &is_cancelled);
    if (!is_cancelled) MPI_Recv(in, 1, MPI_INT, 0, 1, WORLD, IGNORED);
    MPI_Wait(&request, IGNORED);
    printf("cancelled %d\n", is_cancelled);
}

/* Three ranks: 0 and 1 against 2. */
static void two_groups(void) {
    MPI_Comm half, between, made;
    MPI_Comm_split(WORLD, rank / 2, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 7, &between);
    MPI_Bcast(out, 1, MPI_INT, (const int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank], between);
    MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, rank == 2 ? MPI_ROOT : 0, between);
    MPI_Barrier(between);
    if (rank == 1) return;
    MPI_Group all, ends;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 2, (const int[]){2, 0}, &ends);
    MPI_Comm_create_group(WORLD, ends, 8, &made);
    MPI_Comm_set_name(made, "ends");
}

/* Three ranks. */
static void neighbours(void) {
    MPI_Comm comm = reversed(), line, ring, star;
    MPI_Request request;
    MPI_Cart_create(comm, 1, (const int[]){3}, (const int[]){0}, 0, &line);
    MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, line);
    MPI_Ineighbor_allgather(out, 3, MPI_INT, in, 3, MPI_INT, line, &request);
    MPI_Wait(&request, IGNORED);

    const int from = (rank + 2) % 3, to = (rank + 1) % 3, weight = 1, count = 5, place = 0;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &from, &weight, 1, &to, &weight, MPI_INFO_NULL, 0, &ring);
    MPI_Neighbor_alltoallv(out, &count, &place, MPI_INT, in, &count, &place, MPI_INT, ring);

    MPI_Graph_create(WORLD, 3, (const int[]){2, 3, 4}, (const int[]){1, 2, 0, 0}, 0, &star);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, star);
}

/* Two ranks, of which rank 0 accesses the memory of rank 1, which is member 0. */
static void one_sided(void) {
    MPI_Win window;
    MPI_Request request;
    int* base = NULL;
    MPI_Group other = only(1 - rank);
    MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, reversed(), &base, &window);
    MPI_Win_set_name(window, "halo");
    memset(base, 0, 64);
    out[0] = 21;
    MPI_Win_fence(0, window);
    if (rank == 0) MPI_Put(out, 2, MPI_INT, 0, 0, 2, MPI_INT, window);
    MPI_Put(out, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

    for (int round = 0, is_done = 0; round < 2; ++round) {
        if (rank == 0) {
            MPI_Win_start(other, 0, window);
            MPI_Accumulate(out, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
            MPI_Win_complete(window);
        } else {
            MPI_Win_post(other, 0, window);
            if (round == 0) MPI_Win_wait(window);
            while (round == 1 && !is_done) MPI_Win_test(window, &is_done);
        }
    }
    MPI_Barrier(WORLD);

    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Get(in, 3, MPI_INT, 0, 0, 3, MPI_INT, window);
        MPI_Win_flush(0, window);
        MPI_Fetch_and_op(out, &in[4], MPI_INT, 0, 4, MPI_SUM, window);
        MPI_Win_unlock(0, window);
        MPI_Win_lock_all(0, window);
        MPI_Rget_accumulate(NULL, 0, MPI_INT, &in[8], 4, MPI_INT, 0, 8, 4, MPI_INT, MPI_NO_OP, window, &request);
        MPI_Wait(&request, IGNORED);
        MPI_Win_flush_all(window);
        MPI_Win_unlock_all(window);
        printf("got %d\n", in[0]);
    }
    MPI_Win_free(&window);
}

/* Two ranks. */
static void files(void) {
    MPI_File file;
    MPI_Request request;
    const int error = MPI_File_open(WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    out[0] = 40 + rank;
    MPI_File_write_at_all(file, 8 * rank, out, 8, MPI_INT, IGNORED);
    MPI_File_iwrite_at(file, 16 + rank, out, 1, MPI_INT, &request);
    MPI_Wait(&request, IGNORED);
    MPI_File_sync(file);
    MPI_File_iread_at_all(file, 0, in, 2, MPI_INT, &request);
    MPI_Wait(&request, IGNORED);
    MPI_File_read_all_begin(file, in, 3, MPI_INT);
    MPI_File_read_all_end(file, in, IGNORED);
    MPI_File_seek(file, 8, MPI_SEEK_SET);
    MPI_File_read(file, in, 4, MPI_INT, IGNORED);
    const int wrong_count = MPI_File_write(file, out, -1, MPI_INT, IGNORED);
    MPI_File_close(&file);
    if (rank == 0) printf("read %d, errors %d %d\n", in[0], error != MPI_SUCCESS, wrong_count != MPI_SUCCESS);
}

/* One rank, and one of another job. */
static void spawning(char* program) {
    MPI_Comm between, both;
    MPI_Comm_get_parent(&between);
    const int is_child = between != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(program, (char*[]){"spawning", NULL}, 1, MPI_INFO_NULL, 0, WORLD, &between, MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(between, is_child, &both);
    MPI_Bcast(out, 1, MPI_INT, 1, both);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(&between);
}

static void* pause_rank(void* unused) {
    MPI_Pcontrol(0);
    return unused;
}

static int pause_within(MPI_Comm comm, int key, void* value, void* state) {
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Pcontrol(0);
}

/* Two ranks, of which rank 0 pauses. */
static void pausing(void) {
    MPI_Request request;
    MPI_Comm copy;
    pthread_t thread;
    int key = 0, flag = 0;
    if (rank == 0) MPI_Pcontrol(0);
    if (rank == 0) MPI_Pcontrol(0);
    MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 1, in, 1, MPI_INT, 1 - rank, 1, WORLD, IGNORED);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Irecv(in, 1, MPI_INT, 1 - rank, 1, WORLD, &request);
    for (int i = 0; i < 100; ++i) MPI_Iprobe(0, 9, WORLD, &flag, IGNORED);
    MPI_Pcontrol(2, "for a tool");
    MPI_Pcontrol(-1);
    MPI_Send(out, 1, MPI_INT, 1 - rank, 1, WORLD);
    MPI_Wait(&request, IGNORED);
    MPI_Barrier(WORLD);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, pause_within, &key, NULL);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_free(&copy);
    MPI_Barrier(WORLD);

    MPI_Pcontrol(1);
    for (int i = 0; i < 100; ++i) MPI_Iprobe(0, 9, WORLD, &flag, IGNORED);
    pthread_create(&thread, NULL, pause_rank, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 1000; ++i) MPI_Iprobe(0, 9, WORLD, &flag, IGNORED);
    MPI_Barrier(WORLD);
}

static int meet_on_it(MPI_Comm comm, int key, void* value, void* state) {
    (void)key, (void)value, (void)state;
    return MPI_Barrier(comm);
}

static void pack_and_add(void* from, void* to, int* count, MPI_Datatype* type) {
    int position = 0, packed = 0;
    MPI_Pack(from, *count, *type, &packed, sizeof packed, &position, WORLD);
    *(int*)to += packed;
}

/* Two ranks. */
static void callbacks(void) {
    MPI_Comm copy;
    MPI_Op op;
    int key = 0, sum = 2;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet_on_it, &key, NULL);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
    MPI_Op_create(pack_and_add, 1, &op);
    MPI_Reduce_local((const int[]){3}, &sum, 1, MPI_INT, op);
    if (rank == 0) printf("sum %d\n", sum);
}

/* Each rank prints how many polls it has made in vain. */
static void polls(void) {
    MPI_Request request;
    long count = 0;
    int flag = 0;
    MPI_Irecv(in, 1, MPI_INT, rank, 1, WORLD, &request);
    for (int part = 0; part < 3; ++part) {
        const double end = MPI_Wtime() + 0.06;
        for (int i = 0; part == 1 && i < 300; ++i, ++count) {
            usleep(200);
            MPI_Test(&request, &flag, IGNORED);
        }
        while (part != 1 && MPI_Wtime() < end) {
            for (int i = 0; i < 20; ++i, ++count) MPI_Test(&request, &flag, IGNORED);
        }
    }
    usleep(20000);
    MPI_Send(out, 1, MPI_INT, rank, 1, WORLD);
    MPI_Wait(&request, IGNORED);
    printf("rank %d polled %ld\n", rank, count);
}

static int report_slowly(void* state, MPI_Status* status) {
    (void)state, (void)status;
    usleep(2100);
    return MPI_SUCCESS;
}

static int release(void* state) { return state != NULL; }
static int cancel(void* state, int is_complete) { return release(state) * is_complete; }

static void* complete(void* request) {
    MPI_Grequest_complete(*(MPI_Request*)request);
    return NULL;
}

/* One rank. Another thread completes the request, since a call of this one would end the run of polls. */
static void slow_polls(void) {
    MPI_Request request;
    pthread_t thread;
    int flag = 0;
    MPI_Grequest_start(report_slowly, release, cancel, NULL, &request);
    for (int i = 0; i < 5; ++i) {
        MPI_Request_get_status(request, &flag, IGNORED);
        usleep(5100);
    }
    pthread_create(&thread, NULL, complete, &request);
    pthread_join(thread, NULL);
    MPI_Test(&request, &flag, IGNORED);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
/* Two ranks. The pairs are started in another order than they were set up, beside an ordinary message. */
static void partitioned(void) {
    MPI_Request requests[2];
    for (int i = 0; i < 2; ++i) {
        if (rank == 0) MPI_Psend_init(out, 4, 1 + i, MPI_INT, 1, 1, WORLD, MPI_INFO_NULL, &requests[i]);
        if (rank == 1) MPI_Precv_init(&in[8 * i], 4, 1 + i, MPI_INT, 0, 1, WORLD, MPI_INFO_NULL, &requests[i]);
    }
    for (int round = 0, flag = 0; round < 2; ++round) {
        MPI_Start(&requests[rank]);
        MPI_Start(&requests[1 - rank]);
        if (rank == 0) {
            MPI_Pready(3, requests[0]);
            MPI_Pready_range(0, 3, requests[1]);
            MPI_Pready_list(3, (int[]){2, 0, 1}, requests[0]);
        }
        while (rank == 1 && !flag) MPI_Parrived(requests[0], 1, &flag);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    if (rank == 0) MPI_Send(out, 3, MPI_INT, 1, 1, WORLD);
    if (rank == 1) MPI_Recv(in, 3, MPI_INT, 0, 1, WORLD, IGNORED);
    for (int i = 0; i < 2; ++i) MPI_Request_free(&requests[i]);
}
#endif

int main(int argc, char** argv) {
    const char* scene = argc > 1 ? argv[1] : "";
    int provided = 0;
    const int has_threads = strcmp(scene, "pausing") == 0 || strcmp(scene, "slow_polls") == 0;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    if (strcmp(scene, "sends") == 0) sends();
    if (strcmp(scene, "cancelled_send") == 0) cancelled_send();
    if (strcmp(scene, "two_groups") == 0) two_groups();
    if (strcmp(scene, "neighbours") == 0) neighbours();
    if (strcmp(scene, "one_sided") == 0) one_sided();
    if (strcmp(scene, "files") == 0) files();
    if (strcmp(scene, "spawning") == 0) spawning(argv[0]);
    if (strcmp(scene, "pausing") == 0) pausing();
    if (strcmp(scene, "callbacks") == 0) callbacks();
    if (strcmp(scene, "polls") == 0) polls();
    if (strcmp(scene, "slow_polls") == 0) slow_polls();
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    if (strcmp(scene, "partitioned") == 0) partitioned();
#endif
    MPI_Finalize();
    return 0;
}
