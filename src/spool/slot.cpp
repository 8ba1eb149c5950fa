#include "spool/slot.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace weft::spool {
namespace {

// Its owner's death frees the mutex, and there is nothing to repair then.
class RobustLock {
public:
    explicit RobustLock(pthread_mutex_t& mutex, const timespec* deadline = nullptr) noexcept
        : mutex_{mutex},
          error_{deadline != nullptr ? pthread_mutex_timedlock(&mutex, deadline) : pthread_mutex_lock(&mutex)} {
        if (error_ == EOWNERDEAD) error_ = pthread_mutex_consistent(&mutex);
    }
    RobustLock(const RobustLock&) = delete;
    RobustLock& operator=(const RobustLock&) = delete;
    ~RobustLock() {
        if (error_ == 0) pthread_mutex_unlock(&mutex_);
    }

    int error() const noexcept { return error_; }

private:
    pthread_mutex_t& mutex_;
    int error_;
};

// The packet was made of empty ones, a page each. Their magic numbers would mislead a reader that looks for a packet
// after damage, and events have overwritten only those within the content.
int erase_swallowed_heads(const File& file, const weft_packet& head, std::uint64_t offset_bytes) noexcept {
    constexpr std::uint32_t no_magic = 0;
    const std::uint64_t first = (head.content_bits / 8 + page_bytes - 1) / page_bytes * page_bytes;
    for (std::uint64_t page = first; page < head.total_bits / 8; page += page_bytes) {
        if (const int error = file.write(&no_magic, sizeof no_magic, offset_bytes + page)) return error;
    }
    return 0;
}

}  // namespace

Slot::Slot(std::size_t capacity_bytes) noexcept : capacity_bytes_{capacity_bytes} {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex_, &kind);
}

void Slot::hold(const weft_packet& head, std::uint64_t file_number, std::uint64_t offset_bytes) noexcept {
    const RobustLock lock{mutex_};
    is_held_ = false;
    is_finished_ = false;
    file_number_ = file_number;
    offset_bytes_ = offset_bytes;
    *packet() = head;
    written_ = {.content_bits = head.content_bits};
    is_held_ = true;
}

void Slot::let_go() noexcept {
    const RobustLock lock{mutex_};
    is_held_ = false;
}

int Slot::write_out(const TraceFolder& folder) noexcept {
    if (!is_held_) return 0;
    const RobustLock lock{mutex_};
    return lock.error() != 0 ? lock.error() : write_changes(folder);
}

int Slot::finish(const TraceFolder& folder, const timespec* deadline) noexcept {
    const RobustLock lock{mutex_, deadline};
    if (lock.error() != 0) return lock.error();
    is_finished_ = true;
    const int error = write_changes(folder);
    is_finished_ = error == 0;
    return error;
}

int Slot::write_changes(const TraceFolder& folder) noexcept {
    if (!is_held_) return 0;
    weft_packet head{};
    weft_packet_snapshot(&head, packet());
    head.flags = is_finished_ ? head.flags & ~WEFT_PACKET_UNFINISHED : head.flags | WEFT_PACKET_UNFINISHED;
    if (std::memcmp(&head, &written_, sizeof head) == 0) return 0;
    // A program that has crashed may have written anywhere in its memory.
    const std::uint64_t start = written_.content_bits / 8, end = head.content_bits / 8, total = head.total_bits / 8;
    if (head.magic != WEFT_PACKET_MAGIC || start > end || end > total || total > capacity_bytes_) return EBADMSG;

    // The events go into the padding, and then the head takes them in.
    File file = folder.open_stream(StreamName{head.stream_id, file_number_}, offset_bytes_ + total);
    int error = file.error();
    if (error == 0) error = file.write(reinterpret_cast<char*>(packet()) + start, end - start, offset_bytes_ + start);
    if (error == 0) error = file.write(&head, sizeof head, offset_bytes_);
    if (error == 0 && is_finished_) error = erase_swallowed_heads(file, head, offset_bytes_);
    if (error == 0) error = file.close();
    if (error == 0) written_ = head;
    return error;
}

}  // namespace weft::spool
