/* A profiler. It counts sends and where they come from, and talks among its ranks as it starts and ends. With
 *
 *     BY_DLSYM   it finds the MPI's functions with dlsym(), and has the names PMPI_* too
 *     FORTRAN    it wraps the Fortran binding instead
 *     POLITE     it carries a send out with other calls, and does no more */
#define _GNU_SOURCE
#include <mpi.h>

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef BY_DLSYM
#define NEXT(name) ((__typeof__(&P##name))dlsym(RTLD_NEXT, "P" #name))
int PMPI_Init(int* argc, char*** argv) __attribute__((alias("MPI_Init")));
int PMPI_Finalize(void) __attribute__((alias("MPI_Finalize")));
#else
#define NEXT(name) P##name
#endif

#ifdef POLITE
int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    MPI_Request request;
    PMPI_Isend(data, count, type, peer, tag, comm, &request);
    return PMPI_Wait(&request, MPI_STATUS_IGNORE);
}
#else
static int sends;
static MPI_Comm own;

/* Only those whose caller is the program, since that is what a profiler lists them by. */
static void count_send(const void* caller) {
    Dl_info object;
    if (dladdr(caller, &object) && strstr(object.dli_fname, ".so") == NULL) ++sends;
}

static void set_up(void) { NEXT(MPI_Comm_dup)(MPI_COMM_WORLD, &own); }

static void write_report(void) {
    int rank = 0, total = 0;
    NEXT(MPI_Comm_rank)(own, &rank);
    NEXT(MPI_Reduce)(&sends, &total, 1, MPI_INT, MPI_SUM, 0, own);
    if (rank == 0) printf("the tool saw %d sends\n", total);
}

#ifdef FORTRAN
void pmpi_init_(int* error);
void pmpi_finalize_(int* error);
void pmpi_send_(void* data, int* count, int* type, int* peer, int* tag, int* comm, int* error);

void mpi_init_(int* error) { pmpi_init_(error), set_up(); }
void mpi_finalize_(int* error) { write_report(), pmpi_finalize_(error); }

void mpi_send_(void* data, int* count, int* type, int* peer, int* tag, int* comm, int* error) {
    count_send(__builtin_return_address(0));
    pmpi_send_(data, count, type, peer, tag, comm, error);
}
#else
int MPI_Init(int* argc, char*** argv) {
    const int result = NEXT(MPI_Init)(argc, argv);
    set_up();
    return result;
}

int MPI_Finalize(void) {
    write_report();
    return NEXT(MPI_Finalize)();
}

int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    count_send(__builtin_return_address(0));
    return NEXT(MPI_Send)(data, count, type, peer, tag, comm);
}
#endif
#endif
