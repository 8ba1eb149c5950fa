// Reads /proc without the C library's functions, which the program or the front library may have wrapped, and which
// are points of cancellation. Async-signal-safe.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "system/kernel.hpp"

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

// A file that is read again and again. Each opening would take the lowest free descriptor for a moment, which another
// thread may be counting on. So it stays open, under a number that programs leave alone.
class KeptFile {
public:
    constexpr explicit KeptFile(const char* path) : path_{path} {}

    // As read_start_of(). It opens the file anew if the program has closed or replaced the descriptor.
    std::string_view read(std::span<char> buffer) {
        if (!is_open()) open();
        const long count = syscall(SYS_pread64, descriptor_, buffer.data(), buffer.size(), 0);
        return {buffer.data(), static_cast<std::size_t>(count > 0 ? count : 0)};
    }
    void close() {
        if (is_open()) syscall(SYS_close, descriptor_);
        descriptor_ = -1;
    }

private:
    bool is_open() const {
        struct stat status {};
        return descriptor_ >= 0 && kernel::fstat(descriptor_, &status) == 0 && status.st_dev == device_ &&
               status.st_ino == inode_;
    }
    void open() {
        rlimit limit{};
        getrlimit(RLIMIT_NOFILE, &limit);
        const long low = syscall(SYS_openat, AT_FDCWD, path_, O_RDONLY | O_CLOEXEC);
        descriptor_ =
            static_cast<int>(syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, std::min<rlim_t>(limit.rlim_cur, 1024) - 4));
        syscall(SYS_close, low);
        struct stat status {};
        kernel::fstat(descriptor_, &status);
        device_ = status.st_dev;
        inode_ = status.st_ino;
    }

    const char* path_;
    int descriptor_ = -1;
    dev_t device_ = 0;
    ino_t inode_ = 0;
};

// As read_start_of(), for the target of a link.
inline std::string_view read_link(const char* path, std::span<char> buffer) {
    const long count = syscall(SYS_readlinkat, AT_FDCWD, path, buffer.data(), buffer.size() - 1);
    const auto size = static_cast<std::size_t>(count > 0 ? count : 0);
    buffer[size] = '\0';
    return {buffer.data(), size};
}

}  // namespace weft::recorder
