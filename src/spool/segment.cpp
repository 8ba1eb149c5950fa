#include "spool/segment.hpp"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <new>

#include "system/kernel.hpp"

namespace weft::spool {
namespace {

constexpr std::size_t first_slot_offset = (sizeof(Segment::Head) / alignof(Slot) + 1) * alignof(Slot);

template <std::size_t Size>
bool is_terminated(const std::array<char, Size>& text) {
    return text.back() == '\0';
}

template <std::size_t Size>
void copy_text(std::array<char, Size>& to, const char* from) {
    std::memcpy(to.data(), from, strnlen(from, Size - 1));
}

// Bytes from `address` to the next start of a page, which may be there.
std::size_t to_next_page(const void* address) { return -reinterpret_cast<std::uintptr_t>(address) % getpagesize(); }

}  // namespace

Segment::Segment(int descriptor, std::size_t bytes) noexcept : bytes_{bytes} {
    const int flags = MAP_SHARED | (descriptor < 0 ? MAP_ANONYMOUS | MAP_NORESERVE : 0);
    void* memory = kernel::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (memory == MAP_FAILED) return;
    // A child with the mapping would hold the lock, and a core dump would fill the holes.
    kernel::madvise(memory, bytes, MADV_DONTFORK);
    kernel::madvise(memory, bytes, MADV_DONTDUMP);
    head_ = static_cast<Head*>(memory);
}

Segment& Segment::operator=(Segment&& other) noexcept {
    std::swap(head_, other.head_);
    std::swap(bytes_, other.bytes_);
    return *this;
}

Segment::~Segment() {
    if (head_ != nullptr) kernel::munmap(head_, bytes_);
}

Segment Segment::create(const File& file, std::size_t bytes, const TraceFolder& folder,
                        std::uint32_t flush_interval_ms) noexcept {
    if (file.error() == 0 && (file.resize(bytes) != 0 || kernel::flock(file.descriptor(), LOCK_EX) != 0)) return {};
    Segment segment{file.descriptor(), bytes};
    if (!segment || !commit_pages(segment.head_, sizeof(Head))) return {};
    Head& head = *new (segment.head_) Head{.used_bytes = first_slot_offset, .flush_interval_ms = flush_interval_ms};
    copy_text(head.marker, folder.marker);
    copy_text(head.folder, folder.path);
    return segment;
}

Segment Segment::open(const File& file) noexcept {
    if (file.size() < first_slot_offset) return {};
    Segment segment{file.descriptor(), file.size()};
    const Head* head = segment.head_;
    const bool is_sound = head != nullptr && head->format == Head::this_format && is_terminated(head->name) &&
                          is_terminated(head->marker) && is_terminated(head->folder);
    return is_sound ? std::move(segment) : Segment{};
}

std::size_t Segment::bytes_for(std::size_t capacity_bytes) noexcept {
    return first_slot_offset + sizeof(Slot) + capacity_bytes;
}

Slot* Segment::add_slot(std::size_t capacity_bytes) noexcept {
    const std::uint64_t offset = head_->used_bytes, end = offset + sizeof(Slot) + capacity_bytes;
    char* const place = reinterpret_cast<char*>(head_) + offset;
    if (end > bytes_ || !commit_pages(place, sizeof(Slot))) return nullptr;
    auto* slot = new (place) Slot{capacity_bytes};
    head_->used_bytes = end;
    return slot;
}

template <class Visit>
void Segment::for_each_slot(Visit visit) const noexcept {
    const std::uint64_t end = std::min<std::uint64_t>(head_->used_bytes, bytes_);
    for (std::uint64_t offset = first_slot_offset; offset + sizeof(Slot) < end;) {
        auto* slot = reinterpret_cast<Slot*>(reinterpret_cast<char*>(head_) + offset);
        offset += sizeof(Slot);
        if (slot->capacity_bytes() > end - offset || slot->capacity_bytes() % page_bytes != 0) return;
        offset += slot->capacity_bytes();
        visit(*slot);
    }
}

void Segment::write_out(const TraceFolder& folder) const noexcept {
    for_each_slot([&](Slot& slot) { slot.write_out(folder); });
}

void Segment::finish(const TraceFolder& folder) const noexcept {
    // A keeper that has been stopped in the middle of a write must not hang a reader.
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 10;
    bool is_worth_keeping = false;
    for_each_slot([&](Slot& slot) {
        const int error = slot.finish(folder, &deadline);
        is_worth_keeping |= error != 0 && error != ENOENT && error != ENOTDIR && error != ESTALE && error != EBADMSG;
    });
    if (!is_worth_keeping) remove_name();
}

void Segment::remove_name() const noexcept {
    const Name name = head_->name;
    if (!is_terminated(name) || std::strchr(name.data(), '/') != nullptr ||
        !std::string_view{name.data()}.starts_with(segment_prefix))
        return;
    const File folder{segments_folder, O_PATH | O_DIRECTORY};
    kernel::unlinkat(folder.descriptor(), name.data(), 0);
}

// When the kernel makes the first store, a lack of memory is an error and no signal. Any system call that stores will
// do; MADV_POPULATE_WRITE is younger than the kernels of many clusters.
bool commit_pages(void* start, std::size_t bytes) noexcept {
    char* const end = static_cast<char*>(start) + bytes;
    for (char* at = static_cast<char*>(start); at < end; at += 1 + to_next_page(at + 1)) {
        if (syscall(SYS_getcpu, at, nullptr, nullptr) != 0) return false;
    }
    return true;
}

void release_pages(void* start, std::size_t bytes) noexcept {
    const std::size_t skipped = to_next_page(start), page = getpagesize();
    if (bytes >= skipped + page)
        kernel::madvise(static_cast<char*>(start) + skipped, (bytes - skipped) / page * page, MADV_REMOVE);
}

}  // namespace weft::spool
