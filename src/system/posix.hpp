// System calls, as a library that lives in other people's programs must make them. All of this is async-signal-safe.
// A result of type int is 0 or an errno value.
#pragma once

#include <fcntl.h>
#include <sys/uio.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

namespace weft {

// While one lives, its thread runs no signal handler and cannot be cancelled. It leaves errno as it found it.
class Uninterrupted {
public:
    Uninterrupted() noexcept;
    ~Uninterrupted();
    Uninterrupted(const Uninterrupted&) = delete;
    Uninterrupted& operator=(const Uninterrupted&) = delete;

    // In the calling thread. The signal of the recorder's samples cannot be blocked, so its handler has to ask.
    static bool is_in_force() noexcept;

private:
    int saved_errno_;
    int saved_cancel_state_ = 0;
    sigset_t saved_mask_{};
};

// A lock that no signal handler can find held by its own thread.
class Lock {
public:
    explicit Lock(std::mutex& mutex) noexcept : guard_{mutex} {}

private:
    Uninterrupted uninterrupted_;
    std::lock_guard<std::mutex> guard_;
};

// A descriptor, or the reason why there is none. It is used only under Uninterrupted and never kept, so the program is
// free to close all descriptors, or to run another program.
class File {
public:
    File(const char* path, int flags, mode_t mode = 0666) noexcept;
    File(const File& folder, const char* name, int flags) noexcept;
    File(File&& other) noexcept : descriptor_{std::exchange(other.descriptor_, -1)}, error_{other.error_} {}
    File& operator=(File&&) = delete;
    ~File() { close(); }

    // Takes over what a system call has just returned.
    static File adopt(int descriptor) noexcept;
    static File failed(int error) noexcept { return File{error}; }

    int error() const noexcept { return error_; }
    int descriptor() const noexcept { return descriptor_; }
    std::uint64_t size() const noexcept;

    // Writes all of the pieces, and uses them up. Past the limit on file sizes this fails, and raises no SIGXFSZ.
    int write(std::span<iovec> pieces, std::uint64_t offset) const noexcept;
    int write(const void* data, std::size_t bytes, std::uint64_t offset) const noexcept;

    // Sets room aside past the end, which stays where it is. If that fails, the write that follows says why, or works.
    void try_to_reserve(std::uint64_t offset, std::uint64_t bytes) const noexcept;

    int resize(std::uint64_t bytes) const noexcept;

    // Network file systems report a failed write only in these calls. confirm_writes() leaves the file open.
    int confirm_writes() const noexcept;
    int close() noexcept;

private:
    explicit File(int error) noexcept : error_{error} {}

    int descriptor_ = -1;
    int error_ = 0;
};

// How much is free there, if writing over a page takes new space on that file system.
std::optional<std::uint64_t> free_bytes_if_copy_on_write(const char* path) noexcept;

// Takes back a blocked signal that a failed write has raised.
void discard_signal(int number) noexcept;

// Acts as a full fence in every thread of the process, which spares the recording path one. False if it cannot.
bool fence_all_threads() noexcept;

inline std::uint64_t clock_ns(clockid_t clock) noexcept {
    timespec now;
    clock_gettime(clock, &now);
    return static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(now.tv_nsec);
}

// Spaces out attempts at something that has failed, so that a full disk does not cost a system call for each event.
class Backoff {
public:
    bool is_waiting() const noexcept { return clock_ns(CLOCK_MONOTONIC_COARSE) < until_ns_.load(); }
    void start() noexcept { until_ns_ = clock_ns(CLOCK_MONOTONIC_COARSE) + 100'000'000; }
    void stop() noexcept { until_ns_ = 0; }

private:
    std::atomic<std::uint64_t> until_ns_ = 0;
};

}  // namespace weft
