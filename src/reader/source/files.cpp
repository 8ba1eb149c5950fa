#include "reader/source/files.hpp"

#include <weft/detail/layout.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "reader/source/disk.hpp"
#include "reader/source/store.hpp"

namespace weft::reader {
namespace {

std::atomic<std::size_t> open_in_all_pools = 0;

}  // namespace

FilePool::FilePool() {
    // The rest is left to the program that we are part of.
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    capacity_ = std::clamp<rlim_t>(limit.rlim_cur / 4, 1, 65536);
}

// Linux doubles the table as descriptors are opened, and with several threads each doubling waits for a grace period.
void FilePool::expect(std::size_t files) const {
    constexpr std::size_t first_table = 64;
    if (2 * files < first_table) return;
    const int root = ::open("/", O_PATH | O_CLOEXEC);
    close(fcntl(root, F_DUPFD_CLOEXEC, static_cast<int>(first_table + std::min(2 * files, capacity_))));
    close(root);
}

FilePool::~FilePool() { close_all(); }

void FilePool::close_all() {
    while (!open_.empty()) close_oldest();
}

void FilePool::close_oldest() {
    close(descriptors_.extract(open_.front()).mapped());
    open_.pop_front();
    --open_in_all_pools;
}

int FilePool::open(const File& file) {
    if (const auto known = descriptors_.find(&file); known != descriptors_.end()) return known->second;
    if (open_in_all_pools >= capacity_ && !open_.empty()) close_oldest();
    int descriptor = -1;
    while ((descriptor = ::open(file.path.c_str(), O_RDONLY | O_CLOEXEC)) < 0) {
        if (errno == EINTR) continue;
        if ((errno != EMFILE && errno != ENFILE) || open_.empty())
            throw std::system_error{errno, std::generic_category()};
        close_oldest();
    }
    ++open_in_all_pools;
    open_.push_back(&file);
    return descriptors_[&file] = descriptor;
}

std::size_t FilePool::read(const File& file, std::uint64_t offset, char* into, std::size_t size) {
    if (on_read) on_read(size);
    if (file.stored) return file.stored->read(offset, into, std::min(size, file.size - std::min(offset, file.size)));
    return read_fully(open(file), offset, into, size);
}

std::size_t read_fully(int descriptor, std::uint64_t offset, char* into, std::size_t size) {
    std::size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(descriptor, into + done, size - done, static_cast<off_t>(offset + done));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) throw std::system_error{errno, std::generic_category()};
        done += std::max<ssize_t>(got, 0);
    }
    return done;
}

std::uint64_t FilePool::version_of(const File& file) {
    struct stat status {};
    if (fstat(open(file), &status) != 0) throw std::system_error{errno, std::generic_category()};
    return version_in(status);
}

std::string read_start(const File& file, std::size_t limit) {
    std::string bytes(std::min<std::uint64_t>(file.size, limit), '\0');
    bytes.resize(FilePool{}.read(file, 0, bytes.data(), bytes.size()));
    return bytes;
}

std::string_view Window::fetch(const File& file, std::uint64_t offset, std::size_t needed, std::uint64_t useful_end) {
    if (file_ != &file || offset < offset_ || offset + needed > offset_ + size_) {
        const std::uint64_t useful = std::max(std::min(useful_end, file.size), offset) - offset;
        const std::size_t wanted = std::max<std::size_t>(needed, std::min<std::uint64_t>(usual_bytes_, useful));
        // After a huge event, the buffer goes back to its usual size.
        if (home_ != nullptr && wanted <= usual_bytes_) {
            release();
            bytes_ = home_;
        } else if (!buffer_ || wanted > capacity_ || (capacity_ > 2 * usual_bytes_ && wanted <= usual_bytes_)) {
            release();
            buffer_ = std::make_unique_for_overwrite<char[]>(wanted + detail::slack_bytes);
            bytes_ = buffer_.get();
            capacity_ = wanted;
        }
        file_ = nullptr;  // in case the read throws
        size_ = pool_->read(file, offset, bytes_, wanted);
        std::memset(bytes_ + size_, 0, detail::slack_bytes);
        file_ = &file;
        offset_ = offset;
    }
    return std::string_view{bytes_, size_}.substr(offset - offset_);
}

void Window::release() {
    buffer_.reset();
    capacity_ = size_ = 0;
    file_ = nullptr;
}

}  // namespace weft::reader
