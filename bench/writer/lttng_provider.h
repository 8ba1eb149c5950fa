/* LTTng-UST includes this file several times over. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_provider.h"

#if !defined(WEFT_BENCH_LTTNG_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define WEFT_BENCH_LTTNG_PROVIDER_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, send,
    LTTNG_UST_TP_ARGS(int32_t, peer, uint64_t, bytes, const char*, note),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(int32_t, peer, peer)
        lttng_ust_field_integer(uint64_t, bytes, bytes)
        lttng_ust_field_string(note, note)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
