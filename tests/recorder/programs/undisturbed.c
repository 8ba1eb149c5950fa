/* Does all that a sampler could disturb, and prints what it has seen. With LIBRARY, it is what that program loads. */
#include "spin.h"

#ifdef LIBRARY
int LIBRARY(void) {
    spin(0.5);
    return 1;
}
#else
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t own_ticks, strangers;
static int is_over;

static void on_own_tick(int number) { own_ticks += number == SIGPROF; }
static void on_stranger(int number) { strangers += number != SIGCHLD; }

/* It blocks every signal, so nothing may cut its calls short, and no signal may be left for it. */
static void* sleep_and_poll(void* interruptions) {
    sigset_t all, pending;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        const struct timespec moment = {0, 20000};
        for (int i = 0; i < 50; ++i) *(int*)interruptions += poll(NULL, 0, 0) != 0;
        *(int*)interruptions += nanosleep(&moment, NULL) != 0 || ppoll(NULL, 0, &moment, NULL) != 0;
        sigpending(&pending);
        for (int number = SIGRTMIN - 2; number <= SIGRTMAX; ++number)
            *(int*)interruptions += sigismember(&pending, number) == 1;
    }
    return NULL;
}

static void* allocate(void* unused) {
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        void* volatile blocks[64];
        for (int i = 0; i < 64; ++i) blocks[i] = malloc(2000 + 100 * i);
        for (int i = 0; i < 64; ++i) free(blocks[i]);
    }
    return unused;
}

static void* wait_for_ever(void* unused) {
    for (;;) pause();
    return unused;
}

static int call_library(const char* path, const char* name) {
    void* library = dlopen(path, RTLD_NOW);
    const int result = ((int (*)(void))dlsym(library, name))();
    dlclose(library);
    return result;
}

static int run_child(int number) {
    const pid_t child = fork();
    if (child == 0) {
        spin(1);
        _exit(number);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return WEXITSTATUS(status);
}

static int cancels(void) {
    pthread_t victim;
    void* result = NULL;
    pthread_create(&victim, NULL, wait_for_ever, NULL);
    usleep(200);
    pthread_cancel(victim);
    pthread_join(victim, &result);
    return result == PTHREAD_CANCELED;
}

__attribute__((noinline)) static void after_cancelling(void) { spin(5); }

int main(void) {
    for (int number = 1; number <= SIGRTMAX; ++number) {
        if (number != SIGSEGV) signal(number, number == SIGPROF ? on_own_tick : on_stranger);
    }
    const struct itimerval often = {{0, 1000}, {0, 1000}};
    setitimer(ITIMER_PROF, &often, NULL);
    int interruptions = 0, calls = 0, statuses = 0, lost_errors = 0;
    for (int turn = 0; turn < 2; ++turn) statuses += run_child(turn + 1);
    pthread_t sleeper, allocator;
    pthread_create(&sleeper, NULL, sleep_and_poll, &interruptions);
    pthread_create(&allocator, NULL, allocate, NULL);
    for (int turn = 0; turn < 8; ++turn) {
        calls += call_library("./first.so", "first") + call_library("./second.so", "second");
        errno = EDOM;
        spin(0.5);
        lost_errors += errno != EDOM;
    }
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    pthread_join(sleeper, NULL);
    pthread_join(allocator, NULL);
    const int has_cancelled = cancels();
    do after_cancelling();
    while (own_ticks == 0);

    struct sigaction action;
    struct itimerval timer;
    sigaction(SIGPROF, NULL, &action);
    getitimer(ITIMER_PROF, &timer);
    printf(
        "%d interruptions, %d strangers, %d lost errors, %d calls, statuses %d, cancelled %d, own handler %d, every "
        "%ld us\n",
        interruptions, strangers, lost_errors, calls, statuses, has_cancelled, action.sa_handler == on_own_tick,
        (long)timer.it_interval.tv_usec);
    return 0;
}
#endif
