/* The session, which measure.py sets up, decides where the events go. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "harness.h"
#include "lttng_provider.h"

void bench_open(__attribute__((unused)) const char* folder, __attribute__((unused)) const char* variant) {}

void bench_record(uint64_t first, uint64_t count, const char* note) {
    for (uint64_t i = first; i < first + count; ++i) lttng_ust_tracepoint(bench, send, (int32_t)i, i, note);
}

void bench_close(void) {}
