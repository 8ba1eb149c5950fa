/* What Weft's MPI library needs of the writer. Programs need none of it. docs/mpi.md says what it means for theirs.
 *
 * A process is *recorded* if the MPI library is loaded into it and WEFT_FOLDER is set. The layout of its trace is then
 * fixed, whatever the program asks for, so that the two can share it. */
#ifndef WEFT_RANK_H
#define WEFT_RANK_H

#include <weft/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_rank {
    weft_trace* trace;   /* null after an error; it stays open for good */
    uint64_t clock_name; /* the same in all processes that share a clock */
    bool job_is_named;   /* so no process of another job can have joined the trace */
} weft_rank;

/* The writer is loaded only as MPI starts, when descriptor 2 may be a file of the program's own. After this call, it
 * goes by the standard error that the MPI library was loaded with. */
WEFT_API void weft_adopt_standard_error(void);

/* Joins the trace in WEFT_FOLDER as one of `rank_count` ranks. The stream with the rank's id becomes the calling
 * thread's own, unless the main thread has recorded in it already. */
WEFT_API weft_rank weft_open_rank(int32_t rank, int32_t rank_count, weft_error* error);

/* Adds `ns` to the clock of every stream of this process. It is refused once the process has written an event or has
 * another stream than the calling thread's, since time would jump. */
WEFT_API bool weft_shift_clock(weft_trace* trace, int64_t ns);

/* Whether the stream has had no event yet. Only then can one be earlier than `stream->cursor.time`. */
WEFT_API bool weft_is_blank(weft_stream* stream);

/* Whether the calling thread may hold a lock of the writer, or is using the trace's files. Async-signal-safe. */
WEFT_API bool weft_is_at_work(void);

/* Whether the trace is a flight recorder. */
WEFT_API bool weft_overwrites(weft_trace* trace);

/* Adds environment entries, whose names may start with weft_. */
WEFT_API void weft_add_environment(weft_trace* trace, const weft_entry* entries, size_t count, weft_error* error);

#ifdef __cplusplus
}
#endif

#endif
