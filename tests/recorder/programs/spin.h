/* Work that takes a known amount of a thread's CPU time, however loaded the machine is. */
#include <time.h>

static inline double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(double ms) {
    for (const double end = cpu_ms() + ms; cpu_ms() < end;) {
        for (volatile int i = 0; i < 100000; i = i + 1) continue;
    }
}
