/* A platform of the kind that barectf ships for Linux: one packet in memory, written out with stdio when it is full. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "barectf.h"
#include "harness.h"

static struct barectf_main_ctx context;
static uint8_t packet[256 << 10];
static FILE* file;

static uint64_t read_clock(__attribute__((unused)) void* data) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static int is_backend_full(__attribute__((unused)) void* data) { return 0; }

static void open_packet(__attribute__((unused)) void* data) { barectf_main_open_packet(&context); }

static void close_packet(__attribute__((unused)) void* data) {
    barectf_main_close_packet(&context);
    if (fwrite(packet, sizeof packet, 1, file) != 1) exit(1);
}

void bench_open(const char* folder, __attribute__((unused)) const char* variant) {
    if (chdir(folder) != 0) exit(1);
    file = fopen("stream", "wb");
    if (file == NULL) exit(1);
    const struct barectf_platform_callbacks callbacks = {read_clock, is_backend_full, open_packet, close_packet};
    barectf_init(&context, packet, sizeof packet, callbacks, NULL);
    open_packet(NULL);
}

void bench_record(uint64_t first, uint64_t count, const char* note) {
    for (uint64_t i = first; i < first + count; ++i) barectf_main_trace_send(&context, (int32_t)i, i, note);
}

void bench_close(void) {
    if (barectf_packet_is_open(&context) && !barectf_packet_is_empty(&context)) close_packet(NULL);
    if (fclose(file) != 0) exit(1);
}
