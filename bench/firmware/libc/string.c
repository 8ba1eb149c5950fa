/* A byte at a time, as in a C library that is built for size. */
#include "string.h"

void* memcpy(void* to, const void* from, size_t bytes) {
    const char* source = from;
    for (char *at = to, *end = at + bytes; at != end;) *at++ = *source++;
    return to;
}

size_t strlen(const char* text) {
    const char* end = text;
    while (*end++ != 0) continue;
    return (size_t)(end - text - 1);
}
