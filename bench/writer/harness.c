/* Usage: PROGRAM cost|latency FOLDER EVENTS VARIANT
 *
 * cost:    prints the CPU nanoseconds for one event, user plus system, from opening the trace to closing it.
 * latency: times each event by itself, and prints the 99.99th percentile and the longest, in nanoseconds. */
#include "harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char note[] = "halo";

static uint64_t now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static int compare(const void* left, const void* right) {
    const uint64_t a = *(const uint64_t*)left;
    const uint64_t b = *(const uint64_t*)right;
    return (a > b) - (a < b);
}

static int print_cost(const char* folder, uint64_t events, const char* variant) {
    const uint64_t start = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    bench_open(folder, variant);
    bench_record(0, events, note);
    bench_close();
    printf("%f\n", (double)(now_ns(CLOCK_PROCESS_CPUTIME_ID) - start) / (double)events);
    return 0;
}

static int print_latency(const char* folder, uint64_t events, const char* variant) {
    uint64_t* spans = malloc(events * sizeof *spans);
    if (spans == NULL) return 1;
    memset(spans, 0xFF, events * sizeof *spans); /* so that its page faults are not timed */
    bench_open(folder, variant);
    for (uint64_t i = 0, before = now_ns(CLOCK_MONOTONIC); i < events; ++i) {
        bench_record(i, 1, note);
        const uint64_t after = now_ns(CLOCK_MONOTONIC);
        spans[i] = after - before;
        before = after;
    }
    bench_close();
    qsort(spans, events, sizeof *spans, compare);
    printf("%" PRIu64 " %" PRIu64 "\n", spans[events - 1 - events / 10000], spans[events - 1]);
    free(spans);
    return 0;
}

int main(int argc, char** argv) {
    const uint64_t events = argc == 5 ? strtoull(argv[3], NULL, 10) : 0;
    if (events == 0) {
        fprintf(stderr, "usage: %s cost|latency FOLDER EVENTS VARIANT\n", argv[0]);
        return 2;
    }
    return (strcmp(argv[1], "latency") == 0 ? print_latency : print_cost)(argv[2], events, argv[4]);
}
