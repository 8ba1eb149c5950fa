/* All that is made of weft_events.def, which is read once for each: the ids, the description for the host, its
 * fingerprint, and the functions that record. */
#include "firmware_stream.h"

/* The arguments are types, names and parts of expressions, and sizeof is how the length of a text is known.
 * NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression) */

/* The ids. A label set is declared only so that a field cannot name one that does not exist. */

#define WEFT_ENVIRONMENT(name, text)
#define WEFT_LABEL(set, name, value)
#define WEFT_EVENT_AT(level, id, ...) weft_id_##id,
enum {
#include "weft_events.def"
    weft_event_count
};
#undef WEFT_EVENT_AT
#undef WEFT_LABEL

#define WEFT_EVENT_AT(level, id, ...)
#define WEFT_LABEL(set, name, value) extern const char weft_labels_##set;
#include "weft_events.def"
#undef WEFT_EVENT_AT
#undef WEFT_LABEL
#undef WEFT_ENVIRONMENT

/* The description's type: nothing but bytes after the head, so that it has no padding and no address. */

#define WEFT_FIELD_TYPE_(name, form, kind, type, length, set) \
    struct {                                                  \
        unsigned char numbers[6];                             \
        char texts[sizeof #name + sizeof "" #set];            \
    } field_##name;
#define WEFT_EVENT_AT(level, id, ...)                     \
    struct {                                              \
        unsigned char numbers[2];                         \
        char text[sizeof "" WEFT_FIRST_(__VA_ARGS__, ~)]; \
        WEFT_EACH_(WEFT_FIELD_TYPE_, __VA_ARGS__)         \
    } event_##id;
#define WEFT_LABEL(set, name, value)         \
    unsigned char label_##set##_0_##name[9]; \
    char label_texts_##set##_0_##name[sizeof #set + sizeof #name];
#define WEFT_ENVIRONMENT(name, text)  \
    unsigned char environment_##name; \
    char environment_texts_##name[sizeof #name + sizeof "" text];
struct weft_entries {
    weft_description_head head;
#include "weft_events.def"
    unsigned char end;
};
#undef WEFT_EVENT_AT
#undef WEFT_LABEL
#undef WEFT_ENVIRONMENT

/* The fingerprint: a hash of all that the description says, with the first 32 characters of each text. The compiler
 * works it out, since the target need not hold the description. */

#define WEFT_MIX_(hash, value) ((uint32_t)(hash)*UINT32_C(0x01000193) + (uint32_t)(value))
#define WEFT_LETTER_(text, i) (unsigned char)(text)[(i) < sizeof(text) ? (i) : 0]
#define WEFT_HASH_2_(hash, text, i) WEFT_MIX_(WEFT_MIX_(hash, WEFT_LETTER_(text, i)), WEFT_LETTER_(text, (i) + 1))
#define WEFT_HASH_8_(hash, text, i) \
    WEFT_HASH_2_(WEFT_HASH_2_(WEFT_HASH_2_(WEFT_HASH_2_(hash, text, i), text, (i) + 2), text, (i) + 4), text, (i) + 6)
#define WEFT_HASH_(text) \
    WEFT_HASH_8_(WEFT_HASH_8_(WEFT_HASH_8_(WEFT_HASH_8_(sizeof(text), text, 0), text, 8), text, 16), text, 24)

#define WEFT_SHAPE_OF_ONE WEFT_SHAPE_ONE
#define WEFT_SHAPE_OF_LABELLED WEFT_SHAPE_ONE
#define WEFT_SHAPE_OF_STRING WEFT_SHAPE_ONE
#define WEFT_SHAPE_OF_ARRAY WEFT_SHAPE_ARRAY
#define WEFT_SHAPE_OF_SEQUENCE WEFT_SHAPE_SEQUENCE
#define WEFT_SHAPE_OF_BLOB WEFT_SHAPE_SEQUENCE

/* Horner's rule over the fields, so that their order counts: first all the opening parentheses, then the terms. */
#define WEFT_OPEN_TERM_(...) (
#define WEFT_MIX_4_(hash, a, b, c, d) WEFT_MIX_(WEFT_MIX_(WEFT_MIX_(WEFT_MIX_(hash, a), b), c), d)
#define WEFT_FIELD_TERM_(name, form, kind, type, length, set) \
    * UINT32_C(0x9E3779B1) + WEFT_MIX_4_(WEFT_HASH_(#name " " #set), WEFT_SHAPE_OF_##form, kind, sizeof(type), length))
#define WEFT_EVENT_AT(level, id, ...)                                                                  \
    +(uint32_t)(2 * weft_id_##id + 1) * (WEFT_EACH_(WEFT_OPEN_TERM_, __VA_ARGS__)                      \
                                             WEFT_MIX_(WEFT_HASH_(WEFT_FIRST_(__VA_ARGS__, ~)), level) \
                                                 WEFT_EACH_(WEFT_FIELD_TERM_, __VA_ARGS__))
#define WEFT_LABEL(set, name, value) +WEFT_HASH_(#name " " #set) * (2 * (uint32_t)(value) + 1)
#define WEFT_ENVIRONMENT(name, text) +WEFT_MIX_(WEFT_HASH_(#name), WEFT_HASH_(text))
static const uint32_t weft_hash = (uint32_t)(0
#include "weft_events.def"
);

/* The description. Every linker script places a section of this name with the constants, and a single line in the
 * script can keep it out of the target's memory. */

#define WEFT_BYTE_(value, i) (unsigned char)((uint64_t)(value) >> 8 * (i))
#define WEFT_FIELD_ENTRY_(name, form, kind, type, length, set)                                                    \
    , {                                                                                                           \
        {WEFT_TAG_FIELD, WEFT_SHAPE_OF_##form, kind, sizeof(type), WEFT_BYTE_(length, 0), WEFT_BYTE_(length, 1)}, \
            #name "\0" #set                                                                                       \
    }

#ifdef __ELF__
__attribute__((section(".rodata.weft_description")))
#endif
static const struct weft_entries weft_entries = {{WEFT_DESCRIPTION_MAGIC, WEFT_CAPTURE_SIGNATURE,
                                                  (uint32_t)(0
#include "weft_events.def"
                                                             ),
                                                  sizeof(struct weft_entries)},
#undef WEFT_EVENT_AT
#undef WEFT_LABEL
#undef WEFT_ENVIRONMENT
#define WEFT_EVENT_AT(level, id, ...) \
    {{WEFT_TAG_EVENT, level}, WEFT_FIRST_(__VA_ARGS__, ~) WEFT_EACH_(WEFT_FIELD_ENTRY_, __VA_ARGS__)},
#define WEFT_LABEL(set, name, value)                                                                               \
    {WEFT_TAG_LABEL,       WEFT_BYTE_(value, 0), WEFT_BYTE_(value, 1), WEFT_BYTE_(value, 2), WEFT_BYTE_(value, 3), \
     WEFT_BYTE_(value, 4), WEFT_BYTE_(value, 5), WEFT_BYTE_(value, 6), WEFT_BYTE_(value, 7)},                      \
        #set "\0" #name,
#define WEFT_ENVIRONMENT(name, text) WEFT_TAG_ENVIRONMENT, #name "\0" text,
#include "weft_events.def"
                                                 WEFT_TAG_END};
#undef WEFT_EVENT_AT
#undef WEFT_LABEL
#undef WEFT_ENVIRONMENT

const weft_description_head* weft_description(void) { return &weft_entries.head; }

uint32_t weft_fingerprint(void) {
    __asm__("" : : "r"(&weft_entries)); /* so that the linker keeps it wherever there are packets */
    return weft_hash;
}

/* The functions. Their loops test at the end, which saves a jump in each turn: -Os does not do that by itself. */

__attribute__((unused)) static uint32_t weft_string_length(const char* text) {
    if (text == NULL) return 0;
    const char* end = text;
    while (*end++ != 0) continue;
    return (uint32_t)(end - text - 1);
}

/* A count that is too large either way, but cannot make a size overflow. */
WEFT_INLINE uint32_t weft_bounded(size_t count) {
    return count < WEFT_PACKET_BYTES ? (uint32_t)count : WEFT_PACKET_BYTES;
}

__attribute__((unused, noinline)) static unsigned char* weft_put_bytes(unsigned char* at, const void* data,
                                                                       uint32_t bytes) {
    if (bytes == 0) return at;
    const unsigned char *from = data, *end = at + bytes;
    do {
        *at++ = *from++;
    } while (at != end);
    return at;
}

#define WEFT_MEASURE_(name, form, kind, type, length, set) WEFT_MEASURE_##form(name, type, length, weft_labels_##set)
#define WEFT_MEASURE_ONE(name, type, length, labels) weft_bytes += sizeof(type);
#define WEFT_MEASURE_LABELLED(name, type, length, labels) weft_bytes += sizeof(type) * sizeof labels;
#define WEFT_MEASURE_STRING(name, type, length, labels)           \
    const uint32_t weft_length_##name = weft_string_length(name); \
    weft_bytes += weft_length_##name + 1;
#define WEFT_MEASURE_ARRAY(name, type, length, labels) weft_bytes += (uint32_t)sizeof(type) * (length);
#define WEFT_MEASURE_SEQUENCE(name, type, length, labels) \
    weft_bytes += (uint32_t)sizeof(uint16_t) + (uint32_t)sizeof(type) * weft_bounded(weft_count_##name);
#define WEFT_MEASURE_BLOB WEFT_MEASURE_SEQUENCE

#define WEFT_WRITE_(name, form, kind, type, length, set) WEFT_WRITE_##form(name, type, length)
#define WEFT_WRITE_ONE(name, type, length)                  \
    {                                                       \
        typedef struct __attribute__((packed, may_alias)) { \
            type weft_value;                                \
        } weft_unaligned;                                   \
        ((weft_unaligned*)weft_at)->weft_value = name;      \
        weft_at += sizeof(type);                            \
    }
#define WEFT_WRITE_LABELLED WEFT_WRITE_ONE
#define WEFT_WRITE_STRING(name, type, length)                    \
    weft_at = weft_put_bytes(weft_at, name, weft_length_##name); \
    *weft_at++ = 0;
#define WEFT_WRITE_ARRAY(name, type, length) weft_at = weft_put_bytes(weft_at, name, (uint32_t)sizeof(type) * (length));
#define WEFT_WRITE_SEQUENCE(name, type, length)              \
    WEFT_WRITE_ONE((uint16_t)weft_count_##name, uint16_t, 1) \
    WEFT_WRITE_ARRAY(name, type, (uint32_t)weft_count_##name)
#define WEFT_WRITE_BLOB WEFT_WRITE_SEQUENCE

#define WEFT_EVENT_AT(level, id, ...)                                        \
    bool weft_record_##id(WEFT_PARAMETERS_(__VA_ARGS__)) {                   \
        uint32_t weft_bytes = 0;                                             \
        WEFT_EACH_(WEFT_MEASURE_, __VA_ARGS__)                               \
        unsigned char* weft_at = weft_begin_event(weft_id_##id, weft_bytes); \
        if (weft_at == NULL) return false;                                   \
        WEFT_EACH_(WEFT_WRITE_, __VA_ARGS__)                                 \
        return weft_end_event(weft_at);                                      \
    }
#define WEFT_LABEL(set, name, value)
#define WEFT_ENVIRONMENT(name, text)
#include "weft_events.def"

/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */
