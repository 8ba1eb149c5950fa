/* The least that any writer must do for an event. */
#include <string.h>
#include <time.h>

#include "harness.h"

static int uses_cycles;
static volatile uint64_t time_of_event;

static uint64_t read_clock(void) {
#ifdef __x86_64__
    if (uses_cycles) return __builtin_ia32_rdtsc();
#endif
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_nsec;
}

void bench_open(__attribute__((unused)) const char* folder, const char* variant) {
    uses_cycles = strcmp(variant, "cycles") == 0;
}

void bench_record(uint64_t first, uint64_t count, __attribute__((unused)) const char* note) {
    for (uint64_t i = first; i < first + count; ++i) time_of_event = read_clock();
}

void bench_close(void) {}
