#include <weft/writer.h>

#include <stdlib.h>
#include <string.h>

#include "harness.h"

WEFT_EVENT(send, "send", WEFT_FIELD(int32, peer), WEFT_FIELD(uint64, bytes), WEFT_STRING(note))

static weft_trace* trace;
static weft_stream* stream;

void bench_open(const char* folder, const char* variant) {
    const weft_options options = {.clock =
                                      strcmp(variant, "cycles") == 0 ? WEFT_CLOCK_CYCLE_COUNTER : WEFT_CLOCK_MONOTONIC};
    trace = weft_open(folder, &options, NULL);
    stream = weft_open_stream(trace, 0, NULL);
    if (stream == NULL) exit(1);
}

void bench_record(uint64_t first, uint64_t count, const char* note) {
    for (uint64_t i = first; i < first + count; ++i) WEFT_RECORD(send, stream, (int32_t)i, i, note);
}

void bench_close(void) { weft_close(trace); }
