/* Preloaded, this makes a rank look as if it ran on a host of its own. That of rank N has a clock that is set 2.5 N
 * seconds off and runs 100 ppm fast or slow, by turns. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

static int number(const char* name) {
    const char* text = getenv(name);
    return text != NULL ? atoi(text) : 0;
}

static int host(void) { return number("OMPI_COMM_WORLD_RANK") + number("PMI_RANK"); }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones. */

EXPORTED int clock_gettime(clockid_t clock, struct timespec* time) {
    static int (*real)(clockid_t, struct timespec*);
    static int64_t sign, offset_ns;
    if (real == NULL) {
        sign = host() == 0 ? 0 : host() % 2 ? 1 : -1;
        offset_ns = sign * host() * INT64_C(2500000000);
        real = (int (*)(clockid_t, struct timespec*))dlsym(RTLD_NEXT, "clock_gettime");
    }
    const int result = real(clock, time);
    int64_t ns = time->tv_sec * INT64_C(1000000000) + time->tv_nsec;
    if (clock == CLOCK_MONOTONIC) ns += sign * ns / 10000;
    if (clock == CLOCK_REALTIME) ns += offset_ns;
    *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    return result;
}

/* Hides the variable that HIDDEN names from Weft, but not from MPI. */
EXPORTED char* secure_getenv(const char* name) {
    const char* hidden = getenv("HIDDEN");
    return hidden != NULL && strcmp(name, hidden) == 0 ? NULL : getenv(name);
}

/* The writer tells hosts apart by their boot and the offset of their time namespace. */
EXPORTED int open64(const char* path, int flags, ...) {
    if (strcmp(path, "/proc/self/timens_offsets") == 0) {
        const int offsets = memfd_create("offsets", MFD_CLOEXEC);
        dprintf(offsets, "monotonic %d 0\n", host());
        return offsets;
    }
    va_list rest;
    va_start(rest, flags);
    const int file = openat(AT_FDCWD, path, flags, va_arg(rest, mode_t));
    va_end(rest);
    return file;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
