/* Opening traces and streams, and declaring events at run time: the library's interface to every language. */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <weft/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Callers' stream ids are below this, and the ids that are chosen for threads start here. */
#define WEFT_FIRST_THREAD_STREAM ((uint64_t)1 << 30)

/* A function that takes one of these fills it in. Given null, it prints the message on stderr. */
typedef struct weft_error {
    int code; /* 0, or an errno value: EEXIST for a taken id or folder, EINVAL for a wrong option or declaration */
    char message[1020];
} weft_error;

typedef enum weft_version { WEFT_CTF_1_8, WEFT_CTF_2 } weft_version;
typedef enum weft_clock_kind { WEFT_CLOCK_MONOTONIC, WEFT_CLOCK_CYCLE_COUNTER, WEFT_CLOCK_CALLER } weft_clock_kind;
typedef enum weft_buffering { WEFT_BUFFERING_AUTOMATIC, WEFT_BUFFERING_MAPPED, WEFT_BUFFERING_BUFFERED } weft_buffering;
typedef enum weft_when_full { WEFT_WHEN_FULL_DROP, WEFT_WHEN_FULL_OVERWRITE } weft_when_full;

/* A named string or, if `text` is null, integer. */
typedef struct weft_entry {
    const char* name;
    const char* text;
    int64_t integer;
} weft_entry;

/* All zeros are the defaults. weft::TraceOptions, in writer.hpp, says what each member does. */
typedef struct weft_options {
    weft_version version;
    weft_clock_kind clock;
    bool record_thread_id;
    bool record_order;
    const char* run;
    const weft_entry* packet_context;
    size_t packet_context_count;
    const weft_entry* environment;
    size_t environment_count;
    uint64_t (*now)(void);
    bool has_rank;
    int32_t rank;
    weft_buffering buffering;
    uint32_t flush_interval_ms;
    uint64_t max_stream_bytes;
    weft_when_full when_full;
} weft_options;

/* Creates the trace in `folder`, or joins it. `options` may be null. Returns null after an error. A full disk is no
 * error: the user is told, and the result is null too. */
WEFT_API weft_trace* weft_open(const char* folder, const weft_options* options, weft_error* error);

/* The close that matches the last open writes out what is buffered, and lets go of the files. */
WEFT_API void weft_close(weft_trace* trace);

/* Writes out what is buffered now, for readers of the live trace. Mapped streams buffer nothing. */
WEFT_API void weft_flush(weft_trace* trace);

/* The folder that the trace really goes to, as an absolute path. Empty for a null trace. */
WEFT_API const char* weft_folder(const weft_trace* trace);

/* The stream with this id, for one thread at a time. Its `cpu_id` is the id, or the one given. */
WEFT_API weft_stream* weft_open_stream(weft_trace* trace, uint64_t id, weft_error* error);
WEFT_API weft_stream* weft_open_stream_on_cpu(weft_trace* trace, uint64_t id, uint32_t cpu_id, weft_error* error);

/* For events that later ones need, such as the name behind a number: a flight recorder never overwrites these. In any
 * other trace they go to the thread's stream. Any thread may use it. */
WEFT_API weft_stream* weft_lasting_stream(weft_trace* trace);

/* Declares an event at run time. Returns a copy of the description that lasts until the process ends. */
WEFT_API weft_event* weft_declare(const weft_event* description, weft_error* error);

/* Records one value for each field, at `*time` or, if that is null, now. Returns whether the event was written. */
WEFT_API bool weft_record_values(weft_stream* stream, weft_event* event, const weft_value* values, size_t count,
                                 const uint64_t* time);

#ifdef __cplusplus
}
#endif

#endif
