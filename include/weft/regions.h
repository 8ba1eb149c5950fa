/* Regions for C: a named span of time in one stream. Regions nest, and each exit repeats the name of its entry. */
#ifndef WEFT_REGIONS_H
#define WEFT_REGIONS_H

#include <weft/writer.h>

WEFT_EVENT(weft_region_enter, "region_enter", WEFT_STRING(name))
WEFT_EVENT(weft_region_exit, "region_exit", WEFT_STRING(name))

WEFT_INLINE void weft_enter(weft_stream* stream, const char* name) { WEFT_RECORD(weft_region_enter, stream, name); }
WEFT_INLINE void weft_exit(weft_stream* stream, const char* name) { WEFT_RECORD(weft_region_exit, stream, name); }

#endif
