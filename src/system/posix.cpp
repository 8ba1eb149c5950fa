#include "system/posix.hpp"

#include <fcntl.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

#include "system/kernel.hpp"

namespace weft {

namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local volatile int uninterrupted_depth = 0;

}  // namespace

bool Uninterrupted::is_in_force() noexcept { return uninterrupted_depth != 0; }

Uninterrupted::Uninterrupted() noexcept : saved_errno_{errno} {
    uninterrupted_depth = uninterrupted_depth + 1;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved_mask_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_cancel_state_);
}

Uninterrupted::~Uninterrupted() {
    pthread_setcancelstate(saved_cancel_state_, nullptr);
    pthread_sigmask(SIG_SETMASK, &saved_mask_, nullptr);
    errno = saved_errno_;
    uninterrupted_depth = uninterrupted_depth - 1;
}

File::File(const char* path, int flags, mode_t mode) noexcept
    : File{adopt(kernel::openat(AT_FDCWD, path, flags | O_CLOEXEC, mode))} {}

File::File(const File& folder, const char* name, int flags) noexcept
    : File{folder.error_ != 0 ? failed(folder.error_)
                              : adopt(kernel::openat(folder.descriptor_, name, flags | O_CLOEXEC, 0666))} {}

File File::adopt(int descriptor) noexcept {
    File file{descriptor < 0 ? errno : 0};
    file.descriptor_ = descriptor;
    // The program has closed a standard descriptor, and its other threads may still print to that number.
    if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
        const int higher = kernel::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (higher >= 0) kernel::close(std::exchange(file.descriptor_, higher));
    }
    return file;
}

std::uint64_t File::size() const noexcept {
    struct stat status {};
    return kernel::fstat(descriptor_, &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

int File::write(std::span<iovec> pieces, std::uint64_t offset) const noexcept {
    while (!pieces.empty()) {
        const ssize_t result =
            kernel::pwritev(descriptor_, pieces.data(), static_cast<int>(pieces.size()), static_cast<off_t>(offset));
        if (result < 0) {
            const int error = errno;
            if (error == EFBIG) discard_signal(SIGXFSZ);
            return error;
        }
        auto written = static_cast<std::size_t>(result);
        offset += written;
        for (; !pieces.empty() && written >= pieces[0].iov_len; pieces = pieces.subspan(1))
            written -= pieces[0].iov_len;
        if (pieces.empty()) break;
        if (result == 0) return EIO;
        pieces[0] = {static_cast<char*>(pieces[0].iov_base) + written, pieces[0].iov_len - written};
    }
    return 0;
}

int File::write(const void* data, std::size_t bytes, std::uint64_t offset) const noexcept {
    iovec piece{const_cast<void*>(data), bytes};
    return write({&piece, 1}, offset);
}

void File::try_to_reserve(std::uint64_t offset, std::uint64_t bytes) const noexcept {
    const int result =
        kernel::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(bytes));
    if (result != 0 && errno == EFBIG) discard_signal(SIGXFSZ);
}

int File::resize(std::uint64_t bytes) const noexcept {
    if (kernel::ftruncate(descriptor_, static_cast<off_t>(bytes)) == 0) return 0;
    const int error = errno;
    if (error == EFBIG) discard_signal(SIGXFSZ);
    return error;
}

// Closing any descriptor of the file sends its pages to the server. fsync() would wait for a local disk too.
int File::confirm_writes() const noexcept { return adopt(kernel::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0)).close(); }

int File::close() noexcept {
    return descriptor_ >= 0 && kernel::close(std::exchange(descriptor_, -1)) != 0 ? errno : 0;
}

std::optional<std::uint64_t> free_bytes_if_copy_on_write(const char* path) noexcept {
    constexpr std::uint32_t btrfs = 0x9123683E, zfs = 0x2FC12FC1, bcachefs = 0xCA451A4E;
    struct statfs status {};
    if (statfs(path, &status) != 0) return std::nullopt;
    const auto type = static_cast<std::uint32_t>(status.f_type);
    if (type != btrfs && type != zfs && type != bcachefs) return std::nullopt;
    return std::uint64_t{status.f_bavail} * static_cast<std::uint64_t>(status.f_bsize);
}

void discard_signal(int number) noexcept {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    const timespec no_wait{};
    sigtimedwait(&set, nullptr, &no_wait);
}

bool fence_all_threads() noexcept {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
           syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
}

}  // namespace weft
