/* Three functions take 240, 120 and 120 ms of CPU time: in the first thread, in another, and in a child. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

__attribute__((noinline)) static void assemble(void) { spin(240); }

static void* relax(void* unused) {
    spin(120);
    return unused;
}

__attribute__((noinline)) static void smooth(void) { spin(120.1); }

int main(void) {
    pthread_t other;
    pthread_create(&other, NULL, relax, NULL);
    assemble();
    pthread_join(other, NULL);
    if (fork() == 0) {
        smooth();
        _exit(0);
    }
    return wait(NULL) < 0;
}
