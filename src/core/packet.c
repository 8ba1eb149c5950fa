#include <weft/core.h>

/* Firmware may have no memcpy(). */
static void copy_bytes(void* to, const void* from, size_t bytes) {
    for (size_t i = 0; i < bytes; ++i) ((unsigned char*)to)[i] = ((const unsigned char*)from)[i];
}

void weft_packet_init(weft_packet* packet, const weft_cursor* cursor, const uint8_t uuid[16], uint64_t stream_id,
                      uint64_t sequence_number, size_t head_bytes, size_t total_bytes) {
    packet->magic = WEFT_PACKET_MAGIC;
    copy_bytes(packet->uuid, uuid, sizeof packet->uuid);
    packet->stream_class_id = 0;
    packet->flags = packet->unused = 0;
    packet->stream_id = stream_id;
    packet->time_begin = cursor->time;
    packet->time_end = cursor->time;
    packet->content_bits = (uint64_t)head_bytes * 8;
    packet->total_bits = (uint64_t)total_bytes * 8;
    packet->sequence_number = sequence_number;
    packet->events_discarded = cursor->events_discarded;
}

void weft_packet_snapshot(weft_packet* copy, const weft_packet* packet) {
    copy_bytes(copy, packet, offsetof(weft_packet, time_end));
    copy->total_bits = packet->total_bits;
    copy->sequence_number = packet->sequence_number;
    /* The reverse of the order in which they are stored. */
    copy->events_discarded = weft_observe(&packet->events_discarded);
    copy->content_bits = weft_observe(&packet->content_bits);
    copy->time_end = weft_observe(&packet->time_end);
}

void weft_cursor_rewind(weft_cursor* cursor, uint64_t time) {
    cursor->time = time;
    if (cursor->packet == NULL) return;
    /* The packet must never end before it begins. */
    if (time > cursor->packet->time_end) weft_publish(&cursor->packet->time_end, time);
    weft_publish(&cursor->packet->time_begin, time);
    weft_publish(&cursor->packet->time_end, time);
}

void weft_cursor_discard(weft_cursor* cursor) {
    ++cursor->events_discarded;
    if (cursor->packet == NULL) return;
    weft_publish(&cursor->packet->time_end, cursor->time);
    weft_publish(&cursor->packet->events_discarded, cursor->events_discarded);
}

/* Firmware calls neither of these, and its processor may have no atomic instructions. */
#if __GCC_ATOMIC_INT_LOCK_FREE == 2 || defined(__linux__)
void weft_packet_widen(weft_packet* packet, size_t step_bytes, size_t total_bytes) {
    /* The packet is not read: in a new file mapping, that would make every page fault a second time when written. */
    weft_publish(&packet->total_bits, (uint64_t)total_bytes * 8);
    /* The others are padding now. Their magic numbers would mislead a reader that looks for a packet after damage. */
    for (size_t offset = step_bytes; offset < total_bytes; offset += step_bytes) {
        weft_packet* swallowed = (weft_packet*)((unsigned char*)packet + offset);
        __atomic_store_n(&swallowed->magic, 0, __ATOMIC_RELEASE);
    }
}

void weft_cursor_attach(weft_cursor* cursor, weft_packet* packet) {
    cursor->packet = packet;
    cursor->used_bytes = (size_t)(packet->content_bits / 8);
    __atomic_store_n(&cursor->capacity_bytes, (size_t)(packet->total_bits / 8), __ATOMIC_RELAXED);
}
#endif
