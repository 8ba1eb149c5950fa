/* The bytes that firmware leaves for `weft import firmware`: its packets, and the description of its events. Numbers
 * are in the target's byte order. */
#ifndef WEFT_DETAIL_CAPTURE_H
#define WEFT_DETAIL_CAPTURE_H

#include <weft/core.h>

/* Another version of anything in this file takes another signature. */
#define WEFT_CAPTURE_SIGNATURE 0x31746657U

/* What stands in the 16 bytes of a packet's UUID. */
typedef struct weft_origin {
    uint32_t signature;
    uint32_t fingerprint; /* of the declarations, so that no packet is decoded by those of another build */
    uint64_t clock_hz;
} weft_origin;

/* A packet is a weft_packet whose stream id is the CPU, a 32-bit seal, and the events. On a link it is padded to a
 * multiple of 4 bytes. */
#define WEFT_SEAL_OFFSET sizeof(weft_packet)
#define WEFT_CAPTURE_HEAD_BYTES (WEFT_SEAL_OFFSET + sizeof(uint32_t))
#define WEFT_MAX_PACKET_BYTES 65536L
#define WEFT_MAX_CPUS 1024

/* A seal's low two bits. In a packet that was sent, the others are those of the checksum of all its other words. */
typedef enum weft_seal {
    WEFT_SEAL_NONE,      /* the head is being written, and means nothing yet */
    WEFT_SEAL_IN_MEMORY, /* events may yet be added */
    WEFT_SEAL_QUEUED,    /* sent once, after the CPU's packets before it */
    WEFT_SEAL_COPIED     /* a part of a copy of all memory, which starts with the CPU's oldest packet */
} weft_seal;
#define WEFT_SEAL_MASK 3U

/* Adds a word to a checksum that starts at 0. A CRC would cost a table, or ten times the instructions. */
WEFT_INLINE uint32_t weft_checksum_add(uint32_t checksum, uint32_t word) {
    checksum = (checksum ^ word) * 0x9E3779B1U;
    return checksum ^ checksum >> 16;
}

/* On a console, bytes are sent as lines of this opening, Base64 and a `]`. */
#define WEFT_TEXT_OPENING "[weft:"

/* A description is this head, entries, and zeros up to a multiple of 4 bytes. On a link, its checksum follows it. */
#define WEFT_DESCRIPTION_MAGIC 0xDE5C81BEU
/* Aligned by hand for processors that align nothing. */
typedef struct __attribute__((aligned(4))) weft_description_head {
    uint32_t magic, signature, fingerprint;
    uint32_t bytes;
} weft_description_head;

/* An entry is one of these tags, the bytes that are named here, and strings that each end with a zero. */
typedef enum weft_entry_tag {
    WEFT_TAG_END,
    WEFT_TAG_EVENT,      /* level; name. Its id is its position among the events */
    WEFT_TAG_FIELD,      /* shape, weft_kind, bytes of a value, 2 of an array's length; name, label set */
    WEFT_TAG_LABEL,      /* 8 of the value; label set, name. Both numbers have their low byte first */
    WEFT_TAG_ENVIRONMENT /* name, text */
} weft_entry_tag;

/* A sequence is a 16-bit count, then the values. */
typedef enum weft_shape { WEFT_SHAPE_ONE, WEFT_SHAPE_ARRAY, WEFT_SHAPE_SEQUENCE } weft_shape;

#endif
