/* What barectf needs of a C library. It is in every program, and so counts towards the size of none. */
#ifndef STRING_H
#define STRING_H

#include <stddef.h>

void* memcpy(void* to, const void* from, size_t bytes);
size_t strlen(const char* text);

#endif
