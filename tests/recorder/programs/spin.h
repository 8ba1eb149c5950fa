/* Work that takes a known amount of a thread's CPU time, however loaded the machine is. */
#include <time.h>

static inline double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(double ms) {
    for (double left = ms, end = cpu_ms() + ms; left > 0; left = end - cpu_ms()) {
        for (volatile int i = left > 20 ? 4000000 : 100000; i > 0; i = i - 1) continue;
    }
    /* The clock is read seldom, since that can make a thread give up its core just before each tick. */
}
