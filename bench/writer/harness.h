/* What the programs of the writer's benchmark share. Each defines these three functions; harness.c has main(). */
#ifndef WEFT_BENCH_HARNESS_H
#define WEFT_BENCH_HARNESS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void bench_open(const char* folder, const char* variant);

/* Records `count` events, numbered from `first`: a 32-bit integer, a 64-bit integer and the string. */
void bench_record(uint64_t first, uint64_t count, const char* note);

void bench_close(void);

#ifdef __cplusplus
}
#endif

#endif
