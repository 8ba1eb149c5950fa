/* Function tracing, for code that is compiled with -finstrument-functions and linked with weft::functions. */
#ifndef WEFT_FUNCTIONS_H
#define WEFT_FUNCTIONS_H

#include <weft/trace.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From now on, each entry to and exit from a function goes to its thread's stream in `trace`. Null stops that. */
WEFT_API void weft_trace_functions(weft_trace* trace);

#ifdef __cplusplus
}
#endif

#endif
