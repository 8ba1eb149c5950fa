/* Makes nearly every call that is recorded, on four ranks. Rank 0 prints a checksum of all that the ranks have
 * received, and how many messages they have sent. */
#include <mpi.h>

#include <stdio.h>

enum { ranks = 4, many = 200 };

static int rank, left, right;
static long checksum, sent;

static void note(long value) { checksum = (checksum * 31 + value) % 1000003; }

static void note_status(const MPI_Status* status) {
    int count = 0;
    MPI_Get_count(status, MPI_INT, &count);
    note(status->MPI_SOURCE + 10 * status->MPI_TAG + 1000 * count);
}

/* A message with the tag N has N integers, which lets the test see whether the right ends were matched. */
static int out[many], in[many][many];

static void send_modes(MPI_Comm comm, int to, int from) {
    int (*const blocking[])(const void*, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Bsend, MPI_Ssend,
                                                                                   MPI_Rsend};
    int (*const immediate[])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {
        MPI_Isend, MPI_Ibsend, MPI_Issend, MPI_Irsend};
    int (*const persistent[])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {
        MPI_Send_init, MPI_Bsend_init, MPI_Ssend_init, MPI_Rsend_init};
    for (int mode = 0; mode < 4; ++mode) {
        MPI_Request requests[5];
        MPI_Status statuses[5];
        MPI_Irecv(in[0], many, MPI_INT, from, 1, comm, &requests[0]);
        MPI_Irecv(in[1], many, MPI_INT, MPI_ANY_SOURCE, 2, comm, &requests[1]);
        MPI_Recv_init(in[2], many, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[2]);
        persistent[mode](out, 3, MPI_INT, to, 3, comm, &requests[3]);
        MPI_Start(&requests[2]);
        MPI_Barrier(comm);
        blocking[mode](out, 1, MPI_INT, to, 1, comm);
        immediate[mode](out, 2, MPI_INT, to, 2, comm, &requests[4]);
        MPI_Startall(1, &requests[3]);
        MPI_Waitall(5, requests, statuses);
        for (int i = 0; i < 3; ++i) note_status(&statuses[i]);

        MPI_Start(&requests[2]);
        MPI_Barrier(comm);
        MPI_Start(&requests[3]);
        MPI_Waitall(2, &requests[2], MPI_STATUSES_IGNORE);
        MPI_Wait(&requests[2], MPI_STATUS_IGNORE); /* it is inactive */
        MPI_Request_free(&requests[2]);
        MPI_Request_free(&requests[3]);
        sent += 4;
    }
}

static void ways_to_complete(void) {
    enum { count = 40 };
    for (int way = 0; way < 7; ++way) {
        MPI_Request requests[count], sends[count];
        for (int i = 0; i < count; ++i) {
            MPI_Irecv(in[i], many, MPI_INT, i % 2 ? left : MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[i]);
            MPI_Isend(out, i, MPI_INT, right, i, MPI_COMM_WORLD, &sends[i]);
        }
        for (int done = 0, flag = 0, index = 0, some = 0, indexes[count]; done < count; flag = some = 0) {
            MPI_Request* last = &requests[count - 1 - done];
            if (way == 0) flag = MPI_Wait(last, MPI_STATUS_IGNORE) == MPI_SUCCESS;
            if (way == 1) MPI_Test(last, &flag, MPI_STATUS_IGNORE);
            if (way == 2) flag = MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE) == MPI_SUCCESS;
            if (way == 3) MPI_Testany(count, requests, &index, &flag, MPI_STATUS_IGNORE);
            if (way == 4) MPI_Waitsome(count, requests, &some, indexes, MPI_STATUSES_IGNORE);
            if (way == 5) MPI_Testsome(count, requests, &some, indexes, MPI_STATUSES_IGNORE);
            if (way == 6) MPI_Testall(count, requests, &flag, MPI_STATUSES_IGNORE);
            done += way == 6 ? flag * count : flag + some;
        }
        MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
        note(in[count - 1][5]);
        sent += count;
    }
}

static void probes(void) {
    MPI_Request sends[4], request;
    MPI_Status status;
    MPI_Message message;
    int flag = 0;
    for (int i = 0; i < 4; ++i) MPI_Isend(out, 10 + i, MPI_INT, right, 10 + i, MPI_COMM_WORLD, &sends[i]);
    MPI_Probe(MPI_ANY_SOURCE, 10, MPI_COMM_WORLD, &status);
    MPI_Recv(in[0], many, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, &status);
    note_status(&status);
    while (!flag) MPI_Iprobe(left, 11, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Recv(in[0], many, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], many, MPI_INT, &message, &status);
    note_status(&status);
    for (flag = 0; !flag;) MPI_Improbe(left, MPI_ANY_TAG, MPI_COMM_WORLD, &flag, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in[0], many, MPI_INT, &message, &request);
    for (flag = 0; !flag;) MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
    MPI_Wait(&request, &status);
    note_status(&status);
    MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
    sent += 4;
}

static void oddities(void) {
    MPI_Request request;
    MPI_Status status;
    int flag = 0;
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 1, in[0], 1, MPI_INT, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &status);
    MPI_Sendrecv(out, 7, MPI_INT, 0, 7, in[0], many, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_SELF, &status);
    note_status(&status);
    MPI_Sendrecv_replace(in[0], 8, MPI_INT, right, 8, left, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    note(in[0][3]);

    MPI_Irecv(in[0], many, MPI_INT, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    note(flag);

    /* A receive that is given up still takes its message. */
    MPI_Irecv(in[1], many, MPI_INT, left, 9, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Ssend(out, 9, MPI_INT, right, 9, MPI_COMM_WORLD);

    /* Errors come back as they would, and only the message that is too long is one. */
    MPI_Comm tolerant;
    MPI_Comm_dup(MPI_COMM_WORLD, &tolerant);
    MPI_Comm_set_errhandler(tolerant, MPI_ERRORS_RETURN);
    note(MPI_Send(out, 1, MPI_INT, ranks, 1, tolerant) != MPI_SUCCESS);
    note(MPI_Send(out, 1, MPI_DATATYPE_NULL, right, 1, tolerant) != MPI_SUCCESS);
    note(MPI_Recv(in[0], -1, MPI_INT, left, 1, tolerant, &status) != MPI_SUCCESS);
    MPI_Isend(out, 2, MPI_INT, right, 2, tolerant, &request);
    note(MPI_Recv(in[0], 1, MPI_INT, left, 2, tolerant, &status) != MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&tolerant);
    sent += 4;

#if MPI_VERSION >= 4
    MPI_Isendrecv(out, 4, MPI_INT, right, 4, in[0], 4, MPI_INT, left, 4, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv_c(out, 5, MPI_INT, right, 5, in[0], many, MPI_INT, left, 5, MPI_COMM_WORLD, &status);
    note_status(&status);
    MPI_Allreduce_init(out, in[0], 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; ++i) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    sent += 2;
#endif
}

/* Arguments that count only at the root are null elsewhere. */
static void collectives(MPI_Comm world) {
    const int counts[ranks] = {2, 2, 2, 2}, places[ranks] = {0, 2, 4, 6}, bytes[ranks] = {0, 8, 16, 24};
    const MPI_Datatype types[ranks] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    const int is_root = rank == 1;
    MPI_Datatype at_root = is_root ? MPI_INT : MPI_DATATYPE_NULL;
    void* in_place = MPI_IN_PLACE; /* NOLINT(performance-no-int-to-ptr) */
    MPI_Request requests[3];
    MPI_Bcast(is_root ? out : in[0], 2, MPI_INT, 1, world);
    MPI_Scatter(out, 2, at_root, in[1], 2, MPI_INT, 1, world);
    MPI_Scatterv(out, is_root ? counts : NULL, places, at_root, is_root ? in_place : in[2], 2, MPI_INT, 1, world);
    MPI_Gather(is_root ? in_place : out, 2, MPI_INT, in[3], 2, at_root, 1, world);
    MPI_Gatherv(out, 2, MPI_INT, in[4], is_root ? counts : NULL, places, at_root, 1, world);
    MPI_Reduce(out, in[5], 2, MPI_INT, MPI_SUM, 1, world);
    MPI_Allreduce(out, in[6], 2, MPI_INT, MPI_MAX, world);
    MPI_Allgather(in_place, 0, MPI_DATATYPE_NULL, in[7], 2, MPI_INT, world);
    MPI_Allgatherv(out, 2, MPI_INT, in[8], counts, places, MPI_INT, world);
    MPI_Alltoall(out, 2, MPI_INT, in[9], 2, MPI_INT, world);
    MPI_Alltoallv(out, counts, places, MPI_INT, in[10], counts, places, MPI_INT, world);
    MPI_Alltoallw(out, counts, bytes, types, in[11], counts, bytes, types, world);
    MPI_Reduce_scatter(out, in[12], counts, MPI_INT, MPI_SUM, world);
    MPI_Reduce_scatter_block(out, in[13], 2, MPI_INT, MPI_SUM, world);
    MPI_Scan(out, in[14], 2, MPI_INT, MPI_SUM, world);
    MPI_Exscan(out, in[many - 1], 2, MPI_INT, MPI_SUM, world);
    MPI_Ibarrier(world, &requests[0]);
    MPI_Ibcast(is_root ? out : in[15], 2, MPI_INT, 1, world, &requests[1]);
    MPI_Iallreduce(out, in[16], 2, MPI_INT, MPI_SUM, world, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i <= 16; ++i) note(in[i][1]);
}

static void ring_on(MPI_Comm* comm) {
    int member = 0, size = 0, is_inter = 0;
    if (*comm == MPI_COMM_NULL) return;
    MPI_Comm_rank(*comm, &member);
    MPI_Comm_test_inter(*comm, &is_inter);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(*comm, &size);
    MPI_Status status;
    MPI_Sendrecv(out, 6, MPI_INT, (member + 1) % size, 6, in[0], many, MPI_INT, MPI_ANY_SOURCE, 6, *comm, &status);
    note_status(&status);
    note(in[0][2]);
    MPI_Barrier(*comm);
    MPI_Comm_free(comm);
    ++sent;
}

static void communicators(void) {
    MPI_Comm half, between, made;
    MPI_Request request;
    MPI_Group all, chosen;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    send_modes(half, rank < 2 ? 0 : 1, rank < 2 ? 0 : 1);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 3 - rank % 2, 50, &between);
    MPI_Intercomm_merge(between, rank % 2, &made);
    ring_on(&made);
    MPI_Comm_dup(between, &made);
    ring_on(&made);
    ring_on(&between);
    MPI_Comm_idup(half, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ring_on(&made);
    ring_on(&half);

    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, 3, (const int[]){3, 0, 2}, &chosen);
    MPI_Comm_create(MPI_COMM_WORLD, chosen, &made);
    ring_on(&made);
    for (int again = 0; again < 2 && rank != 1; ++again) {
        MPI_Comm_create_group(MPI_COMM_WORLD, chosen, 51, &made);
        ring_on(&made);
    }
    MPI_Group_free(&chosen);
    MPI_Group_free(&all);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made);
    ring_on(&made);

    MPI_Comm grid;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (const int[]){2, 2}, (const int[]){0, 0}, 0, &grid);
    MPI_Neighbor_allgather(out, 1, MPI_INT, in[0], 1, MPI_INT, grid);
    MPI_Cart_sub(grid, (const int[]){1, 0}, &made);
    ring_on(&made);
    ring_on(&grid);
}

int main(int argc, char** argv) {
    static char buffer[1 << 16];
    void* detached = NULL;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    for (int i = 0; i < many; ++i) out[i] = 100 * rank + i;

    MPI_Buffer_attach(buffer, sizeof buffer);
    send_modes(MPI_COMM_WORLD, right, left);
    ways_to_complete();
    probes();
    oddities();
    collectives(MPI_COMM_WORLD);
    communicators();
    MPI_Buffer_detach(&detached, &size);

    long totals[2] = {0, 0};
    MPI_Reduce((const long[]){checksum, sent}, totals, 2, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("checksum %ld\nmessages %ld\n", totals[0], totals[1]);
    fflush(stdout);
    MPI_Finalize();
    return 0;
}
