/* Counters for C: a named value of the process, which holds until the next one of that name. */
#ifndef WEFT_COUNTERS_H
#define WEFT_COUNTERS_H

#include <weft/writer.h>

WEFT_EVENT(weft_counter, "counter", WEFT_STRING(name), WEFT_FIELD(double, value))

WEFT_INLINE void weft_count(weft_stream* stream, const char* name, double value) {
    WEFT_RECORD(weft_counter, stream, name, value);
}

#endif
