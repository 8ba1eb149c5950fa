/* Getting packets off the target: sealed with a checksum, as bytes or as lines of text. */
#include "firmware_stream.h"

#if WEFT_SEND_TEXT
/* Each line stands by itself, so that other output may come between any two. */
static void send_bytes(const void* data, size_t bytes) {
    static const char opening[] = WEFT_TEXT_OPENING;
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum { groups = 16 };
    const unsigned char* from = data;
    while (bytes != 0) {
        char line[sizeof opening + 4 * groups + 2];
        char* at = line;
        for (const char* letter = opening; *letter != 0; ++letter) *at++ = *letter;
        for (int group = 0; group < groups && bytes != 0; ++group) {
            const size_t taken = bytes < 3 ? bytes : 3;
            uint32_t bits = 0;
            for (size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < taken ? *from++ : 0U);
            for (size_t i = 0; i <= taken; ++i) *at++ = digits[bits >> (18 - 6 * i) & 63];
            bytes -= taken;
        }
        *at++ = ']';
        *at++ = '\r';
        *at++ = '\n';
        weft_port_send(line, (size_t)(at - line));
    }
}
#else
#define send_bytes weft_port_send
#endif

/* `bytes` is a multiple of 4. */
static uint32_t add_words(uint32_t checksum, const void* data, size_t bytes) {
    if (bytes == 0) return checksum;
    const weft_word *word = data, *end = (const weft_word*)((const char*)data + bytes);
    do {
        checksum = weft_checksum_add(checksum, *word++);
    } while (word != end);
    return checksum;
}

void weft_send_description(void) {
    const weft_description_head* description = weft_description();
    if (description->magic != WEFT_DESCRIPTION_MAGIC) return; /* it was left in the ELF file */
    const uint32_t checksum = add_words(0, description, description->bytes);
    send_bytes(description, description->bytes);
    send_bytes(&checksum, sizeof checksum);
}

/* Trusts nothing in the packet: after a cold start, memory that is kept over resets holds anything. */
static void send_copy(weft_packet* packet) {
    struct {
        weft_packet head;
        weft_word seal;
    } copy;
    if (packet->magic != WEFT_PACKET_MAGIC || *weft_seal_of(packet) == WEFT_SEAL_NONE) return;
    weft_packet_snapshot(&copy.head, packet);
    weft_fence();
    const uint64_t bits = copy.head.content_bits;
    if (bits < WEFT_CAPTURE_HEAD_BYTES * 8 || bits > (uint32_t)WEFT_PACKET_BYTES * 8) return;

    /* The last word may be shared with an event that is yet to come, so it is sent from a copy too. */
    const unsigned char* events = (const unsigned char*)packet + WEFT_CAPTURE_HEAD_BYTES;
    const size_t event_bytes = (uint32_t)bits / 8 - WEFT_CAPTURE_HEAD_BYTES, whole_bytes = event_bytes / 4 * 4;
    const size_t last_bytes = event_bytes == whole_bytes ? 0 : 4;
    const weft_word last = last_bytes == 0 ? 0 : *(const volatile weft_word*)(events + whole_bytes);
    copy.head.total_bits = (uint32_t)(WEFT_CAPTURE_HEAD_BYTES + whole_bytes + last_bytes) * 8;
    uint32_t checksum = add_words(0, &copy.head, sizeof copy.head);
    checksum = add_words(add_words(checksum, events, whole_bytes), &last, last_bytes);
    copy.seal = (checksum & ~(uint32_t)WEFT_SEAL_MASK) | WEFT_SEAL_COPIED;
    send_bytes(&copy, WEFT_CAPTURE_HEAD_BYTES);
    if (whole_bytes != 0) send_bytes(events, whole_bytes);
    if (last_bytes != 0) send_bytes(&last, last_bytes);
}

/* Oldest first, so that the host can take a step back for a reset. The streams' own counts are gone after one. */
void weft_send_memory(void) {
    for (unsigned cpu = 0; cpu < WEFT_CPUS; ++cpu) {
        uint32_t oldest = 0;
        for (uint32_t i = 1; i < WEFT_PACKETS; ++i) {
            if (weft_packet_at(cpu, i)->sequence_number < weft_packet_at(cpu, i - 1)->sequence_number) oldest = i;
        }
        for (uint32_t i = 0; i < WEFT_PACKETS; ++i) send_copy(weft_packet_at(cpu, oldest + i));
    }
}

#if !WEFT_RING
const void* weft_take_packet(unsigned cpu, size_t* bytes) {
    if (cpu >= WEFT_CPUS) return NULL;
    const uint32_t number = weft_queues[cpu].released;
    if (number == weft_queues[cpu].closed) return NULL;
    weft_fence();
    weft_packet* packet = weft_packet_at(cpu, number);
    *bytes = ((uint32_t)packet->content_bits + 31) / 32 * 4;
    packet->total_bits = (uint32_t)*bytes * 8;
    const uint32_t checksum = add_words(add_words(0, packet, sizeof *packet), (char*)packet + WEFT_CAPTURE_HEAD_BYTES,
                                        *bytes - WEFT_CAPTURE_HEAD_BYTES);
    *weft_seal_of(packet) = (checksum & ~(uint32_t)WEFT_SEAL_MASK) | WEFT_SEAL_QUEUED;
    return packet;
}

void weft_release_packet(unsigned cpu) {
    if (cpu >= WEFT_CPUS) return;
    const uint32_t number = weft_queues[cpu].released;
    if (number == weft_queues[cpu].closed) return;
    *weft_seal_of(weft_packet_at(cpu, number)) = WEFT_SEAL_IN_MEMORY;
    weft_fence();
    weft_queues[cpu].released = number + 1;
}

/* The CPUs take turns. Their number is bounded, so that a flood of events cannot keep this from returning. */
void weft_drain(void) {
    bool found = true;
    for (uint32_t turn = 0; found && turn < WEFT_PACKETS; ++turn) {
        found = false;
        for (unsigned cpu = 0; cpu < WEFT_CPUS; ++cpu) {
            size_t bytes;
            const void* packet = weft_take_packet(cpu, &bytes);
            if (packet == NULL) continue;
            send_bytes(packet, bytes);
            weft_release_packet(cpu);
            found = true;
        }
    }
}
#endif
