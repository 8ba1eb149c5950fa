/* One stream for each CPU: its time, and the packet that its events go to. */
#include "firmware_stream.h"

#if WEFT_CLOCK_BITS < 2 || WEFT_CLOCK_BITS > 64
#error "WEFT_CLOCK_BITS must be from 2 to 64"
#endif
#if WEFT_CPUS < 1 || WEFT_CPUS > WEFT_MAX_CPUS
#error "WEFT_CPUS must be from 1 to 1024"
#endif
#if WEFT_PACKETS < 2 || (WEFT_PACKETS & (WEFT_PACKETS - 1)) != 0
#error "WEFT_PACKETS must be a power of two, and at least 2"
#endif
#if WEFT_PACKET_BYTES < 128 || WEFT_PACKET_BYTES > WEFT_MAX_PACKET_BYTES || WEFT_PACKET_BYTES % 8 != 0
#error "WEFT_PACKET_BYTES must be a multiple of 8, from 128 to 65536"
#endif

#if WEFT_CLOCK_BITS > 32
typedef uint64_t ticks;
#else
typedef uint32_t ticks;
#endif
#define WEFT_CLOCK_MASK ((ticks)(UINT64_MAX >> (64 - WEFT_CLOCK_BITS)))
#define WEFT_MAX_FIELD_BYTES (WEFT_PACKET_BYTES - WEFT_CAPTURE_HEAD_BYTES - WEFT_EVENT_HEADER_BYTES)

/* All zeros is a stream that has not begun. */
typedef struct stream {
    volatile bool busy; /* masking does not keep out an NMI or a fault */
    weft_cursor cursor;
    uintptr_t interrupt_state; /* from before the event that is being written */
    uint32_t opened;           /* packets so far */
    uint32_t told_discards;    /* the low bits of the count in the last closed packet */
} stream;

static stream streams[WEFT_CPUS];
weft_queue weft_queues[WEFT_CPUS];

#ifdef WEFT_MEMORY_SECTION
__attribute__((section(WEFT_MEMORY_SECTION)))
#endif
uint64_t weft_memory[WEFT_CPUS][WEFT_PACKETS][WEFT_PACKET_BYTES / 8];

/* Only while interrupts are masked, since a task may move. */
WEFT_INLINE unsigned this_cpu(void) {
#if WEFT_CPUS > 1
    return weft_port_cpu();
#else
    return 0;
#endif
}

/* The counter, widened to 64 bits. `last` is what this gave before on this CPU. */
WEFT_INLINE uint64_t read_time(uint64_t last) {
#if WEFT_CLOCK_BITS == 64
    const uint64_t now = weft_port_clock();
    return now > last ? now : last;
#elif WEFT_CPUS == 1
    return last + (((ticks)weft_port_clock() - (ticks)last) & WEFT_CLOCK_MASK);
#else
    /* A CPU that starts late or sleeps long learns from the others how often the counter has wrapped. They share the
     * number of half periods, which is one word and so needs no lock. */
    enum { half_period_bits = WEFT_CLOCK_BITS - 1 };
    static volatile uint32_t half_periods;
    const uint32_t known = half_periods;
    const int32_t missed = (int32_t)(known - (uint32_t)(last >> half_period_bits));
    if (missed > 0) last = ((last >> half_period_bits) + (uint32_t)missed) << half_period_bits;
    weft_fence();
    const uint64_t now = last + (((ticks)weft_port_clock() - (ticks)last) & WEFT_CLOCK_MASK);
    if ((uint32_t)(now >> half_period_bits) != known) half_periods = (uint32_t)(now >> half_period_bits);
    return now;
#endif
}

static void close_packet(stream* self, unsigned cpu) {
    weft_packet* packet = self->cursor.packet;
    if (packet == NULL) return;
    packet->events_discarded = self->cursor.events_discarded;
    self->told_discards = (uint32_t)self->cursor.events_discarded;
    self->cursor.packet = NULL;
    self->cursor.capacity_bytes = 0;
    weft_fence();
    weft_queues[cpu].closed = self->opened;
}

/* Goes on to a new packet, if there is a free one. Until then the old one stays open, and counts what is dropped. */
__attribute__((noinline)) static bool open_packet(stream* self, unsigned cpu) {
    if (!WEFT_RING && self->opened - weft_queues[cpu].released >= WEFT_PACKETS) return false;
    close_packet(self, cpu);
#ifdef WEFT_MEMORY_SECTION
    /* Packets that have outlived a reset would pass for later ones of this run. */
    for (uint32_t i = 0; self->opened == 0 && i < WEFT_PACKETS; ++i) *weft_seal_of(weft_packet_at(cpu, i)) = 0;
#endif
    weft_packet* packet = weft_packet_at(cpu, self->opened);
    weft_origin origin;
    origin.signature = WEFT_CAPTURE_SIGNATURE;
    origin.fingerprint = weft_fingerprint();
    origin.clock_hz = WEFT_CLOCK_HZ;
    weft_fence();
    *weft_seal_of(packet) = WEFT_SEAL_NONE;
    weft_fence();
    weft_packet_init(packet, &self->cursor, (const uint8_t*)&origin, cpu, self->opened++, WEFT_CAPTURE_HEAD_BYTES,
                     WEFT_PACKET_BYTES);
    weft_fence();
    *weft_seal_of(packet) = WEFT_SEAL_IN_MEMORY;
    self->cursor.packet = packet;
    self->cursor.used_bytes = WEFT_CAPTURE_HEAD_BYTES;
    self->cursor.capacity_bytes = WEFT_PACKET_BYTES;
    return true;
}

unsigned char* weft_begin_event(uint16_t class_id, uint32_t bytes) {
    const uintptr_t interrupt_state = weft_port_mask();
    const unsigned cpu = this_cpu();
    if (cpu < WEFT_CPUS) {
        stream* self = &streams[cpu];
        weft_cursor* cursor = &self->cursor;
        if (self->busy) {
            ++cursor->events_discarded;
        } else {
            self->busy = true;
            __atomic_signal_fence(__ATOMIC_SEQ_CST);
            self->interrupt_state = interrupt_state;
            cursor->time = read_time(cursor->time);
            if (cursor->used_bytes + WEFT_EVENT_HEADER_BYTES + bytes <= cursor->capacity_bytes ||
                (bytes <= WEFT_MAX_FIELD_BYTES && open_packet(self, cpu))) {
                return weft_cursor_begin(cursor, class_id, cursor->time);
            }
            weft_cursor_discard(cursor);
            __atomic_signal_fence(__ATOMIC_SEQ_CST);
            self->busy = false;
        }
    }
    weft_port_unmask(interrupt_state);
    return NULL;
}

bool weft_end_event(const unsigned char* end) {
    stream* self = &streams[this_cpu()];
    const uintptr_t interrupt_state = self->interrupt_state;
    weft_fence(); /* another CPU may be copying the open packet, and weft_publish() need not order stores for it */
    weft_cursor_commit(&self->cursor, end);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->busy = false;
    weft_port_unmask(interrupt_state);
    return true;
}

/* Runs `work` on this CPU's stream, unless an event is being written there. */
WEFT_INLINE void with_stream(void (*work)(stream*, unsigned)) {
    const uintptr_t interrupt_state = weft_port_mask();
    const unsigned cpu = this_cpu();
    if (cpu < WEFT_CPUS && !streams[cpu].busy) {
        streams[cpu].busy = true;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        work(&streams[cpu], cpu);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        streams[cpu].busy = false;
    }
    weft_port_unmask(interrupt_state);
}

static void tick(stream* self, __attribute__((unused)) unsigned cpu) {
    self->cursor.time = read_time(self->cursor.time);
}

void weft_tick(void) { with_stream(tick); }

#if !WEFT_RING
static void flush(stream* self, unsigned cpu) {
    /* Drops since the last packet need one of their own to be known. */
    if (self->cursor.packet == NULL && self->told_discards != (uint32_t)self->cursor.events_discarded) {
        open_packet(self, cpu);
    }
    close_packet(self, cpu);
}

void weft_flush(void) { with_stream(flush); }
#endif
