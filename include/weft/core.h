/* The core of the writer: it puts events into packets, and leaves memory, time and I/O to its caller.
 * Freestanding C99. All values are in the machine's byte order, and on byte boundaries.
 *
 * A packet is valid CTF after every single store, so whoever shares its memory (another thread, or the page cache of
 * a process that was just killed) sees whole events only. */
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For the recording path, which must not turn up in a trace of the program's functions. */
#define WEFT_INLINE static inline __attribute__((always_inline, no_instrument_function, unused))

#define WEFT_PACKET_MAGIC 0xC1FC1FC1U

/* A packet's flags. Only the writer for Linux sets any. */
#define WEFT_PACKET_UNFINISHED 1 /* later events may be in the writer's memory, and not in the file */
#define WEFT_PACKET_STARTS_RUN 2 /* of the first stream of a process that came after all earlier ones had ended */

/* Stores through this need no memcpy(), even where the processor cannot store at an odd address. */
typedef struct __attribute__((packed, may_alias)) weft_event_header {
    uint16_t class_id;
    uint64_t time;
} weft_event_header;

#define WEFT_EVENT_HEADER_BYTES 10

/* A compact header has an id of 8 bits and the low 24 bits of the time. The highest id is an escape: a whole
 * weft_event_header follows it. */
#define WEFT_COMPACT_HEADER_BYTES 4
#define WEFT_COMPACT_TIME_BITS 24
#define WEFT_COMPACT_ESCAPE 255

/* The packet header and the part of the packet context that every stream has. The caller's context follows it. */
typedef struct weft_packet {
    uint32_t magic;
    uint8_t uuid[16];
    uint16_t stream_class_id;
    uint8_t flags, unused;
    uint64_t stream_id;
    uint64_t time_begin, time_end;
    uint64_t content_bits, total_bits;
    uint64_t sequence_number;
    uint64_t events_discarded;
} weft_packet;

/* Where a stream's next event goes. All zeros is a stream that has no packet yet. */
typedef struct weft_cursor {
    weft_packet* packet;
    size_t used_bytes;
    size_t capacity_bytes; /* another thread may set this to 0, so that nothing more fits */
    uint64_t time;         /* no event may be earlier */
    uint64_t events_discarded;
} weft_cursor;

/* Fills in an empty packet for the cursor's stream. `head_bytes` counts a weft_packet and the caller's context. */
void weft_packet_init(weft_packet* packet, const weft_cursor* cursor, const uint8_t uuid[16], uint64_t stream_id,
                      uint64_t sequence_number, size_t head_bytes, size_t total_bytes);

/* Makes one packet of `total_bytes` from a run of empty ones, which start at multiples of `step_bytes`. */
void weft_packet_widen(weft_packet* packet, size_t step_bytes, size_t total_bytes);

/* Copies the head of a packet that another thread may be filling. The events that the copy covers are complete. */
void weft_packet_snapshot(weft_packet* copy, const weft_packet* packet);

/* Goes on after the last event of `packet`. */
void weft_cursor_attach(weft_cursor* cursor, weft_packet* packet);

/* Moves the start of a stream that has no event yet to another time. */
void weft_cursor_rewind(weft_cursor* cursor, uint64_t time);

/* Counts an event at the cursor's time that could not be written. */
void weft_cursor_discard(weft_cursor* cursor);

#if __GCC_ATOMIC_LLONG_LOCK_FREE == 2 || (defined(__linux__) && __STDC_HOSTED__)
/* A store that is not torn, and that nobody sees before the stores that precede it; and the load that goes with it. */
WEFT_INLINE void weft_publish(uint64_t* field, uint64_t value) { __atomic_store_n(field, value, __ATOMIC_RELEASE); }
WEFT_INLINE uint64_t weft_observe(const uint64_t* field) { return __atomic_load_n(field, __ATOMIC_ACQUIRE); }
#else
/* A microcontroller has no such store, and no library that makes one. The order is kept, which is what a dump after a
 * fault needs. A time may be torn there, but no size: its upper half is always 0. */
WEFT_INLINE void weft_publish(uint64_t* field, uint64_t value) {
    __atomic_signal_fence(__ATOMIC_RELEASE);
    *(volatile uint64_t*)field = value;
}
WEFT_INLINE uint64_t weft_observe(const uint64_t* field) { return *(const volatile uint64_t*)field; }
#endif

WEFT_INLINE unsigned char* weft_put(unsigned char* at, const void* data, size_t bytes) {
    if (bytes != 0) __builtin_memcpy(at, data, bytes); /* empty data may be a null pointer */
    return at + bytes;
}

/* Whether there is room for an event that has `bytes` after its header. */
WEFT_INLINE bool weft_cursor_fits(const weft_cursor* cursor, uint64_t bytes) {
    return cursor->used_bytes + WEFT_EVENT_HEADER_BYTES + bytes <=
           __atomic_load_n(&cursor->capacity_bytes, __ATOMIC_RELAXED);
}

/* Writes the header of an event that fits, and returns where the rest goes. */
WEFT_INLINE unsigned char* weft_cursor_begin(weft_cursor* cursor, uint16_t class_id, uint64_t time) {
    unsigned char* at = (unsigned char*)cursor->packet + cursor->used_bytes;
    cursor->time = time;
    ((weft_event_header*)at)->class_id = class_id;
    ((weft_event_header*)at)->time = time;
    return at + WEFT_EVENT_HEADER_BYTES;
}

/* The same with a compact header. Readers count from the packet's last event, which must be under 2^24 ns before. */
WEFT_INLINE unsigned char* weft_cursor_begin_compact(weft_cursor* cursor, uint8_t class_id, uint64_t time) {
    typedef struct __attribute__((packed, may_alias)) {
        uint32_t bits;
    } word;
    unsigned char* at = (unsigned char*)cursor->packet + cursor->used_bytes;
    cursor->time = time;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    ((word*)at)->bits = (uint32_t)time << 8 | class_id;
#else
    ((word*)at)->bits = (uint32_t)class_id << 24 | ((uint32_t)time & 0xFFFFFF);
#endif
    return at + WEFT_COMPACT_HEADER_BYTES;
}

/* Makes the event that ends at `end` a part of the packet. The time goes first: no event may lie after it. */
WEFT_INLINE void weft_cursor_commit(weft_cursor* cursor, const unsigned char* end) {
    weft_packet* packet = cursor->packet;
    const size_t used_bytes = (size_t)(end - (unsigned char*)packet);
    cursor->used_bytes = used_bytes;
    weft_publish(&packet->time_end, cursor->time);
    weft_publish(&packet->content_bits, (uint64_t)used_bytes * 8);
}

#ifdef __cplusplus
}
#endif

#endif
