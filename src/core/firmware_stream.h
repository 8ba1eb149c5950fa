/* What the C files of the firmware writer share. */
#ifndef WEFT_FIRMWARE_STREAM_H
#define WEFT_FIRMWARE_STREAM_H

#include <weft/detail/capture.h>
#include <weft/firmware.h>

typedef uint32_t __attribute__((may_alias)) weft_word;

/* One CPU's packets are a queue. That CPU alone opens and closes them, and any one CPU releases them. The counts run
 * on, and a packet's place in weft_memory is its number modulo WEFT_PACKETS. */
typedef struct weft_queue {
    volatile uint32_t closed, released;
} weft_queue;

extern weft_queue weft_queues[WEFT_CPUS];

/* Starts an event whose fields take `bytes`, and returns where they go. Unless that is null, interrupts stay masked
 * until weft_end_event() is told where the fields end. That returns true, so that it can be a tail call. */
unsigned char* weft_begin_event(uint16_t class_id, uint32_t bytes);
bool weft_end_event(const unsigned char* end);

const weft_description_head* weft_description(void);
uint32_t weft_fingerprint(void);

WEFT_INLINE weft_packet* weft_packet_at(unsigned cpu, uint32_t number) {
    return (weft_packet*)weft_memory[cpu][number % WEFT_PACKETS];
}

WEFT_INLINE volatile weft_word* weft_seal_of(weft_packet* packet) { return (weft_word*)(packet + 1); }

/* Keeps the order of the accesses around it: for other CPUs, or else for interrupts and dumps. */
WEFT_INLINE void weft_fence(void) {
#if WEFT_CPUS > 1
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
#else
    __atomic_signal_fence(__ATOMIC_ACQ_REL);
#endif
}

#endif
