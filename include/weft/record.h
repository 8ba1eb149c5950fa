/* The path that every event takes, inline for C and C++ alike: weft_begin(), the stores of the fields, weft_commit().
 * Programs use it through WEFT_RECORD or record<>(). The structures show only what this path needs. */
#ifndef WEFT_RECORD_H
#define WEFT_RECORD_H

#include <weft/core.h>
#include <weft/export.h>
#include <weft/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_LIKELY(condition) __builtin_expect(!!(condition), 1)

/* Times are nanoseconds below this. Babeltrace fails on later ones. */
#define WEFT_TIME_LIMIT ((uint64_t)INT64_MAX)

/* The most that the fields of one event can take. */
#define WEFT_MAX_PAYLOAD_BYTES ((uint64_t)256 << 20)

/* Traces and streams stay valid until the process ends. A null one records nothing. */
typedef struct weft_trace weft_trace;

typedef struct weft_clock {
    uint64_t (*read_ns)(void);
    int (*get_time)(int id, long time[2]); /* the kernel's clock_gettime(); unless null, it stands in for read_ns() */
    uint64_t offset_ns;
    uint64_t ns_per_cycle; /* with 32 bits of fraction; unless it is 0, the cycle counter stands in for read_ns() */
    bool in_order;         /* the cycle counter must not be read ahead of earlier instructions */
} weft_clock;

typedef struct weft_stream {
    weft_cursor cursor;
    weft_clock clock;
    const uint16_t* class_ids; /* by weft_event::index: the id in this trace plus 1, or 0 if it is not declared yet */
    weft_trace* trace;
    uint8_t context_bytes;
    bool busy; /* an event is being written, so one from a signal handler must go elsewhere */
    /* With compact headers, `class_ids` is all zeros, so that code which knows only the other kind takes the slow path.
     */
    uint32_t
        compact_step_ns; /* a compact header serves a step of time below this; 0 if the next one needs the escape */
    const uint8_t* compact_ids; /* as `class_ids`, for the ids that fit into a compact header */
} weft_stream;

/* Room for the fields of one event. `at` is null if the event is not to be written. */
typedef struct weft_slot {
    weft_stream* stream;
    unsigned char* at;
} weft_slot;

/* Announces an event that is known at compile time, so that its first use finds it in the metadata. */
WEFT_API void weft_register(weft_event* event);

/* The rare cases of the functions below. */
WEFT_API weft_slot weft_begin_slowly(weft_stream* stream, weft_event* event, uint64_t bytes, uint64_t time,
                                     bool time_is_given);
WEFT_API weft_slot weft_begin_elsewhere(weft_stream* stream, weft_event* event, uint64_t bytes, const uint64_t* time);
WEFT_API unsigned char* weft_put_context(weft_stream* stream, unsigned char* at);
WEFT_API weft_stream* weft_find_thread_stream(weft_trace* trace);

/* In this model, reaching the variable never allocates, which matters in a signal handler. */
WEFT_API extern __thread weft_stream* weft_recent_stream __attribute__((tls_model("initial-exec")));

/* The calling thread's own stream, under a free id. Only this thread may use it. */
WEFT_INLINE weft_stream* weft_thread_stream(weft_trace* trace) {
    weft_stream* stream = weft_recent_stream;
    return WEFT_LIKELY(stream && stream->trace == trace) ? stream : weft_find_thread_stream(trace);
}

WEFT_INLINE bool weft_is_enabled(const weft_event* event) {
    return !__atomic_load_n(&event->disabled, __ATOMIC_RELAXED);
}

#ifdef __x86_64__
WEFT_INLINE uint64_t weft_cycles_to_ns(uint64_t cycles, uint64_t ns_per_cycle) {
    return (uint64_t)(__extension__(unsigned __int128) cycles * ns_per_cycle >> 32);
}
#endif

WEFT_INLINE uint64_t weft_clock_now(const weft_clock* clock) {
#ifdef __x86_64__
    if (clock->ns_per_cycle) {
        if (clock->in_order) __builtin_ia32_lfence();
        return clock->offset_ns + weft_cycles_to_ns(__builtin_ia32_rdtsc(), clock->ns_per_cycle);
    }
#endif
    if (WEFT_LIKELY(clock->get_time)) {
        long time[2];
        clock->get_time(1 /* CLOCK_MONOTONIC */, time);
        return clock->offset_ns + (uint64_t)time[0] * 1000000000 + (uint64_t)time[1];
    }
    return clock->offset_ns + clock->read_ns();
}

/* The size of a count and that many elements. Where it would overflow, it is only too large to be recorded. */
WEFT_INLINE uint64_t weft_sequence_bytes(size_t count, size_t element_bytes) {
    return count > WEFT_MAX_PAYLOAD_BYTES ? WEFT_MAX_PAYLOAD_BYTES + 1
                                          : sizeof(uint32_t) + (uint64_t)count * element_bytes;
}

WEFT_INLINE unsigned char* weft_put_count(unsigned char* at, size_t count) {
    const uint32_t narrow = (uint32_t)count;
    return weft_put(at, &narrow, sizeof narrow);
}

WEFT_INLINE unsigned char* weft_put_string(unsigned char* at, const char* text, size_t length) {
    /* Hides the size of the text's array from the compiler, which would warn of the moves that are not taken. */
    if (!__builtin_constant_p(length)) __asm__("" : "+r"(text));
    /* Most strings are short, and two overlapping moves cost less than a call. */
    if (length >= 8 && length <= 16) {
        weft_put(at, text, 8);
        weft_put(at + length - 8, text + length - 8, 8);
    } else if (length >= 4 && length < 8) {
        weft_put(at, text, 4);
        weft_put(at + length - 4, text + length - 4, 4);
    } else {
        weft_put(at, text, length);
    }
    at[length] = 0;
    return at + length + 1;
}

/* Writes the header and context of an event that fits into a stream that the caller has made busy. */
WEFT_INLINE weft_slot weft_place(weft_stream* stream, uint16_t class_id, uint64_t time) {
    weft_slot slot = {stream, weft_cursor_begin(&stream->cursor, class_id, time)};
    if (stream->context_bytes) slot.at = weft_put_context(stream, slot.at);
    return slot;
}

/* weft_begin(), for a stream that the caller has made busy. */
WEFT_INLINE weft_slot weft_begin_held(weft_stream* stream, weft_event* event, uint64_t bytes, const uint64_t* time) {
    const uint64_t now = time ? *time : weft_clock_now(&stream->clock);
    const uint16_t index = __atomic_load_n(&event->index, __ATOMIC_ACQUIRE);
    const uint16_t id = __atomic_load_n(&stream->class_ids[index], __ATOMIC_ACQUIRE);
    if (WEFT_LIKELY(id != 0 && now >= stream->cursor.time && now < WEFT_TIME_LIMIT &&
                    weft_cursor_fits(&stream->cursor, stream->context_bytes + bytes))) {
        return weft_place(stream, (uint16_t)(id - 1), now);
    }
    if (WEFT_LIKELY(now - stream->cursor.time < stream->compact_step_ns)) {
        const uint8_t compact_id = __atomic_load_n(&stream->compact_ids[index], __ATOMIC_ACQUIRE);
        if (WEFT_LIKELY(compact_id != 0 && now < WEFT_TIME_LIMIT && weft_cursor_fits(&stream->cursor, bytes))) {
            const weft_slot slot = {stream, weft_cursor_begin_compact(&stream->cursor, (uint8_t)(compact_id - 1), now)};
            return slot;
        }
    }
    return weft_begin_slowly(stream, event, bytes, now, !!time);
}

/* Starts an event whose fields take `bytes`, at `*time` or, if that is null, now. */
WEFT_INLINE weft_slot weft_begin(weft_stream* stream, weft_event* event, uint64_t bytes, const uint64_t* time) {
    if (!WEFT_LIKELY(stream && !__atomic_load_n(&stream->busy, __ATOMIC_RELAXED))) {
        return weft_begin_elsewhere(stream, event, bytes, time);
    }
    /* No atomic exchange is needed: a handler that runs between the test and the store ends before the store. */
    __atomic_store_n(&stream->busy, true, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return weft_begin_held(stream, event, bytes, time);
}

/* Ends the event, whose fields end at `slot.at`. */
WEFT_INLINE void weft_commit(weft_slot slot) {
    weft_cursor_commit(&slot.stream->cursor, slot.at);
    __atomic_store_n(&slot.stream->busy, false, __ATOMIC_RELEASE);
}

#ifdef __cplusplus
}
#endif

#endif
