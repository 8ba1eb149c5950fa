/* Whether a library may write its messages to descriptor 2. Once a program has closed that, the next file that it
 * opens gets the number. This is C, for the libraries that link nothing but the C library, and async-signal-safe. */
#ifndef WEFT_SYSTEM_STANDARD_ERROR_H
#define WEFT_SYSTEM_STANDARD_ERROR_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_file_identity {
    bool is_known;
    dev_t device;
    ino_t inode;
} weft_file_identity;

/* NOLINTNEXTLINE(misc-definitions-in-headers): weak and hidden, so that each shared library has one. */
__attribute__((weak, visibility("hidden"))) weft_file_identity weft_first_standard_error;

/* A standard descriptor is there to be inherited, so one that exec() would close is a file of the program's own. */
static inline weft_file_identity weft_identify_standard(int descriptor) {
    const int saved_errno = errno;
    struct stat status;
    weft_file_identity file = {false, 0, 0};
    if (fcntl(descriptor, F_GETFD) == 0 && fstat(descriptor, &status) == 0) {
        file.is_known = true;
        file.device = status.st_dev;
        file.inode = status.st_ino;
    }
    errno = saved_errno;
    return file;
}

static inline bool weft_is_same_file(weft_file_identity a, weft_file_identity b) {
    return a.is_known && b.is_known && a.device == b.device && a.inode == b.inode;
}

/* Call this as the library is loaded. */
static inline void weft_note_standard_error(void) { weft_first_standard_error = weft_identify_standard(STDERR_FILENO); }

/* True for the standard error that the library was loaded with, and for a log that takes the standard output too. */
static inline bool weft_may_tell(void) {
    const weft_file_identity now = weft_identify_standard(STDERR_FILENO);
    return weft_is_same_file(now, weft_first_standard_error) ||
           weft_is_same_file(now, weft_identify_standard(STDOUT_FILENO));
}

#ifdef __cplusplus
}
#endif

#endif
