/* The interface of an output plugin: a shared object that `weft convert --to ./NAME.so` loads.
 *
 * A plugin defines weft_plugin_entry() and links nothing of Weft's. It is called from one thread: start(), write() for
 * each event in order, then finish(). Later versions only add members at the ends of weft_plugin, weft_plugin_run,
 * weft_plugin_event and the structures that those list by pointer, so a plugin keeps working without being rebuilt.
 */
#ifndef WEFT_PLUGIN_H
#define WEFT_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_PLUGIN_VERSION 2

/* The schema. All of it lasts until finish() returns. */

/* Each says which member of weft_plugin_value::as holds the value. */
typedef enum weft_plugin_kind {
    WEFT_PLUGIN_UNSIGNED, /* unsigned_integer; also a bit array */
    WEFT_PLUGIN_SIGNED,   /* signed_integer */
    WEFT_PLUGIN_BOOLEAN,  /* unsigned_integer, 0 or 1 */
    WEFT_PLUGIN_REAL,     /* real */
    WEFT_PLUGIN_TEXT,  /* text: `size` bytes of valid UTF-8, then a null; also an integer of over 64 bits, in decimal */
    WEFT_PLUGIN_BYTES, /* bytes */
    WEFT_PLUGIN_STRUCTURE, /* parts: the members */
    WEFT_PLUGIN_ARRAY,     /* parts: the elements */
    WEFT_PLUGIN_OPTIONAL,  /* parts: none or one */
    WEFT_PLUGIN_VARIANT    /* parts: the chosen option */
} weft_plugin_kind;

/* One range of an enumeration's label. Cast both ends to int64_t for a signed one. A bit map's are bit indexes. */
typedef struct weft_plugin_label {
    const char* text;
    uint64_t low, high;
} weft_plugin_label;

typedef struct weft_plugin_type {
    weft_plugin_kind kind;
    const char* name; /* without the underscore that CTF 1.8 puts first; empty for a root and for an element */
    unsigned bits;    /* of a number */
    unsigned display_base;
    bool is_bit_map;
    const weft_plugin_label* labels;
    size_t label_count;
    const struct weft_plugin_type* parts; /* members, options, or the one content of an array or optional */
    size_t part_count;
} weft_plugin_type;

typedef struct weft_plugin_value {
    const weft_plugin_type* type;
    size_t size; /* of text, bytes or parts */
    union {
        uint64_t unsigned_integer;
        int64_t signed_integer;
        double real;
        const char* text;
        const unsigned char* bytes;
        const struct weft_plugin_value* parts;
    } as;
} weft_plugin_value;

typedef struct weft_plugin_trace {
    const char* folder;
    const char* uid;
    weft_plugin_value environment; /* a structure of integers and text */
} weft_plugin_trace;

typedef struct weft_plugin_stream {
    size_t index; /* in weft_plugin_run::streams */
    const weft_plugin_trace* trace;
    uint64_t id, class_id;
    const char* file;       /* its first, relative to the folder that was given */
    const char* clock_name; /* null if its events have no time */
    uint64_t clock_frequency_hz;
    bool clock_counts_from_unix_epoch;
    uint64_t discarded_events, lost_packets;
} weft_plugin_stream;

typedef struct weft_plugin_class {
    size_t index; /* in weft_plugin_run::classes */
    const weft_plugin_trace* trace;
    uint64_t id, stream_class_id;
    const char* name;
    int log_level; /* from 0 (emergency) to 14 (debug), or -1 */
    /* Structures. The context is the packet's without its bookkeeping, then the event's. */
    const weft_plugin_type *context, *fields;
} weft_plugin_class;

/* It is valid, with all its values, until write() returns. */
typedef struct weft_plugin_event {
    const weft_plugin_class* event_class;
    const weft_plugin_stream* stream;
    bool has_time; /* false without a clock, and over 292 years from its origin */
    int64_t ns;
    weft_plugin_value context, fields;
} weft_plugin_event;

/* With --follow the three lists get longer between two calls of write(), and may move. What is in them stays as it is.
 */
typedef struct weft_plugin_run {
    const weft_plugin_trace* const* traces;
    size_t trace_count;
    const weft_plugin_stream* const* streams;
    size_t stream_count;
    const weft_plugin_class* const* classes;
    size_t class_count;
    const char* const* options; /* the text of each --option, then a null pointer */

    /* Where to write: one or the other, as weft_plugin::writes_folder says. Weft checks `out` for errors and closes
     * it, and the output gets its name only if every step succeeds. */
    FILE* out;
    const char* folder;

    void* state;     /* the plugin's own; null at first */
    char error[512]; /* a step that fails may say why here */
} weft_plugin_run;

/* A step returns 0, or else ends the run. start and finish may be null. Once start() has succeeded, finish() is called
 * even if the run fails. */
typedef struct weft_plugin {
    unsigned version; /* WEFT_PLUGIN_VERSION */
    bool writes_folder;
    int (*start)(weft_plugin_run* run);
    int (*write)(weft_plugin_run* run, const weft_plugin_event* event);
    int (*finish)(weft_plugin_run* run);
    /* Since version 2. Unless it is null, it is called when a list has got longer, before any event of what is new. */
    int (*grow)(weft_plugin_run* run);
} weft_plugin;

__attribute__((visibility("default"))) const weft_plugin* weft_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
