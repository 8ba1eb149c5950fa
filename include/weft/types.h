/* How a program describes its events to the library. The C macros, the C++ templates and declarations at run time
 * all come down to these structures. */
#ifndef WEFT_TYPES_H
#define WEFT_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* Syslog's levels, under the numbers that LTTng gives them in CTF. */
#define WEFT_LEVEL_EMERGENCY 0
#define WEFT_LEVEL_ALERT 1
#define WEFT_LEVEL_CRITICAL 2
#define WEFT_LEVEL_ERROR 3
#define WEFT_LEVEL_WARNING 4
#define WEFT_LEVEL_NOTICE 5
#define WEFT_LEVEL_INFO 6
#define WEFT_LEVEL_DEBUG 14

/* Events above this level are compiled out, and with WEFT_DISABLE all are. Use one value in the whole program. */
#ifdef WEFT_DISABLE
#undef WEFT_COMPILED_LEVEL
#define WEFT_COMPILED_LEVEL (-1)
#elif !defined(WEFT_COMPILED_LEVEL)
#define WEFT_COMPILED_LEVEL WEFT_LEVEL_DEBUG
#endif

/* The kinds of field, and how a value of each is written. A count is a uint32_t. */
typedef enum weft_kind {
    WEFT_KIND_UNSIGNED, /* `length` is 8, 16, 32 or 64 bits; with labels, an enumeration */
    WEFT_KIND_SIGNED,
    WEFT_KIND_HEX,      /* unsigned, and shown in hexadecimal */
    WEFT_KIND_FLOAT,    /* `length` is 32 or 64 bits */
    WEFT_KIND_BOOL,     /* one byte, 0 or 1 */
    WEFT_KIND_STRING,   /* the text, then a zero byte */
    WEFT_KIND_UTF8,     /* a count of bytes, then the text */
    WEFT_KIND_BLOB,     /* a count of bytes, then the bytes */
    WEFT_KIND_ARRAY,    /* `length` values of the type `element` */
    WEFT_KIND_SEQUENCE, /* a count, then that many values of the type `element` */
    WEFT_KIND_STRUCT,   /* the values of `length` members */
    WEFT_KIND_NAME      /* one byte below 255, which Weft reads as a string: that of its label. `length` is 8 */
} weft_kind;

/* The bounds are inclusive. For an unsigned field, they are read as uint64_t. */
typedef struct weft_label {
    const char* name;
    int64_t low, high;
} weft_label;

typedef struct weft_type {
    weft_kind kind;
    uint32_t length;
    const struct weft_type* element;
    const struct weft_field* members;
    const weft_label* labels;
    size_t label_count;
} weft_type;

typedef struct weft_field {
    const char* name;
    weft_type type;
} weft_field;

typedef struct weft_event {
    const char* name;
    const weft_field* fields;
    uint32_t field_count;
    uint8_t level;
    /* The library sets these two. They start as 0. */
    uint8_t disabled;
    uint16_t index; /* the class's number in this process, from 1; its id in each trace is another */
} weft_event;

/* A value for an event that was declared at run time. It is converted to the type of its field. */
typedef enum weft_value_kind {
    WEFT_VALUE_SIGNED,
    WEFT_VALUE_UNSIGNED,
    WEFT_VALUE_REAL,
    /* For the next four, `data` points to `count` of these: */
    WEFT_VALUE_BYTES,  /* the bytes of a string or blob */
    WEFT_VALUE_LIST,   /* weft_values: the elements of an array or sequence, or the members of a structure */
    WEFT_VALUE_INT64S, /* the same, as plain numbers */
    WEFT_VALUE_DOUBLES,
    WEFT_VALUE_UNSUITABLE, /* for a binding that cannot convert a value: the event is refused, and the user told */
    WEFT_VALUE_ELEMENTS /* `data` points to `count` integers or reals of the very type that the field's elements have */
} weft_value_kind;

typedef struct weft_value {
    weft_value_kind kind;
    size_t count;
    union {
        int64_t signed_integer;
        uint64_t unsigned_integer;
        double real;
        const void* data;
    } as;
} weft_value;

#endif
