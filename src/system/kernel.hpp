// The system calls that a signal handler makes through the writer or the recorder, past the C library's functions.
//
// A sample interrupts the program at any instruction. Libraries such as UCX, Open MPI and Darshan wrap or even patch
// those functions, and their hooks take locks and allocate, which the interrupted code may be doing too.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_HAS_THREAD_SANITIZER
#endif
#endif

namespace weft::kernel {

// Nothing is sampled elsewhere. ThreadSanitizer has to hear of each mapping.
#if !(defined(__x86_64__) || defined(__aarch64__)) || !defined(__LP64__) || defined(__SANITIZE_THREAD__) || \
    defined(WEFT_HAS_THREAD_SANITIZER)
using ::close, ::faccessat, ::fallocate, ::fcntl, ::flock, ::fstat, ::ftruncate, ::madvise, ::mmap, ::munmap, ::openat,
    ::pread, ::pwritev, ::unlinkat;
#else
inline int call(long number, auto... arguments) noexcept { return static_cast<int>(syscall(number, arguments...)); }

inline void* mmap(void* address, size_t bytes, int access, int flags, int descriptor, off_t offset) noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives a number
    return reinterpret_cast<void*>(
        syscall(SYS_mmap, address, bytes, long{access}, long{flags}, long{descriptor}, offset));
}
inline int munmap(void* address, size_t bytes) noexcept { return call(SYS_munmap, address, bytes); }
inline int madvise(void* address, size_t bytes, int advice) noexcept {
    return call(SYS_madvise, address, bytes, advice);
}

inline int openat(int folder, const char* path, int flags, mode_t mode = 0) noexcept {
    return call(SYS_openat, folder, path, flags, mode);
}
inline int faccessat(int folder, const char* path, int mode, int /*flags*/) noexcept {
    return call(SYS_faccessat, folder, path, mode);
}
inline int unlinkat(int folder, const char* path, int flags) noexcept {
    return call(SYS_unlinkat, folder, path, flags);
}

inline int close(int descriptor) noexcept { return call(SYS_close, descriptor); }
inline int fcntl(int descriptor, int command, int argument) noexcept {
    return call(SYS_fcntl, descriptor, command, long{argument});
}
inline int flock(int descriptor, int operation) noexcept { return call(SYS_flock, descriptor, operation); }
inline int fstat(int descriptor, struct ::stat* status) noexcept { return call(SYS_fstat, descriptor, status); }
inline int ftruncate(int descriptor, off_t bytes) noexcept { return call(SYS_ftruncate, descriptor, bytes); }
inline int fallocate(int descriptor, int mode, off_t offset, off_t bytes) noexcept {
    return call(SYS_fallocate, descriptor, mode, offset, bytes);
}
inline ssize_t pread(int descriptor, void* data, size_t bytes, off_t offset) noexcept {
    return syscall(SYS_pread64, descriptor, data, bytes, offset);
}
// The last argument is the upper half of the offset on a 32-bit system.
inline ssize_t pwritev(int descriptor, const iovec* pieces, int count, off_t offset) noexcept {
    return syscall(SYS_pwritev, long{descriptor}, pieces, long{count}, offset, 0L);
}
#endif

}  // namespace weft::kernel
