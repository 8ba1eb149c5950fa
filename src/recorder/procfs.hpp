// Reads /proc without the C library's functions, which the program or the front library may have wrapped, and which
// are points of cancellation. Async-signal-safe.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <span>
#include <string_view>

namespace weft::recorder {

// As much as fits, with a null after it. Empty after an error.
inline std::string_view read_start_of(const char* path, std::span<char> buffer) {
    const long descriptor = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    const long count = descriptor >= 0 ? syscall(SYS_read, descriptor, buffer.data(), buffer.size() - 1) : 0;
    if (descriptor >= 0) syscall(SYS_close, descriptor);
    const auto size = static_cast<std::size_t>(count > 0 ? count : 0);
    buffer[size] = '\0';
    return {buffer.data(), size};
}

// The same for the target of a link.
inline std::string_view read_link(const char* path, std::span<char> buffer) {
    const long count = syscall(SYS_readlinkat, AT_FDCWD, path, buffer.data(), buffer.size() - 1);
    const auto size = static_cast<std::size_t>(count > 0 ? count : 0);
    buffer[size] = '\0';
    return {buffer.data(), size};
}

}  // namespace weft::recorder
