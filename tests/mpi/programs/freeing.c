/* Frees a receive whose message is sent only after MPI_Request_free() has been entered. The handle lies on a protected
 * page, so whoever reads it first is held up until another thread has sent the message. */
#include <mpi.h>

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>

static MPI_Request* request;
static sem_t go, sent;

static void* send_when_told(void* nothing) {
    sem_wait(&go);
    MPI_Ssend(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    sem_post(&sent);
    return nothing;
}

/* NOLINTBEGIN(bugprone-signal-handler): the signal is a fault at a known place, where no lock is held. */
static void hold_up(int number) {
    signal(number, SIG_DFL);
    mprotect(request, 1, PROT_READ | PROT_WRITE);
    sem_post(&go);
    sem_wait(&sent);
}
/* NOLINTEND(bugprone-signal-handler) */

int main(int argc, char** argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    sem_init(&go, 0, 0);
    sem_init(&sent, 0, 0);
    pthread_t sender;
    pthread_create(&sender, NULL, send_when_told, NULL);

    request = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, request);
    signal(SIGSEGV, hold_up);
    mprotect(request, 1, PROT_NONE);
    MPI_Request_free(request);

    pthread_join(sender, NULL);
    MPI_Finalize();
    return 0;
}
