#include "writer/streams/spool.hpp"

#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>

#include "writer/streams/keeper.hpp"

namespace weft::writer {
namespace {

using spool::Segment;
using spool::Slot;

// Address space, of which only what the packets use is memory.
constexpr std::size_t first_segment_bytes = 16 << 20;

// For the packets of all streams, unless there are so many that a page each is more.
constexpr std::size_t packets_budget_bytes = 256 << 20;

// MPI libraries keep their messages in /dev/shm, and die of SIGBUS when it is full. So they get half of it at least.
bool shared_memory_can_spare(std::size_t bytes) noexcept {
    struct statfs status {};
    if (statfs(spool::segments_folder, &status) != 0) return false;
    const auto block_bytes = static_cast<std::uint64_t>(status.f_bsize);
    return status.f_blocks == 0 || status.f_bavail * block_bytes >= status.f_blocks * block_bytes / 2 + bytes;
}

// By this path a file without a name can be given one, or be opened anew.
std::array<char, 32> path_of(const File& file) noexcept {
    constexpr std::string_view folder = "/proc/self/fd/";
    std::array<char, 32> path{};
    std::to_chars(std::copy(folder.begin(), folder.end(), path.begin()), &path.back(), file.descriptor());
    return path;
}

}  // namespace

Spool::Spool(const spool::TraceFolder& folder, const std::string& uuid, std::uint32_t flush_interval_ms)
    : folder_{folder},
      name_start_{std::string{spool::segment_prefix} + uuid + "-"},
      keeper_{keeper_path()},
      flush_interval_ms_{flush_interval_ms} {}

std::mutex& Spool::mutex() noexcept {
    static constinit std::mutex shared;
    return shared;
}

bool Spool::is_right_size(const Slot& slot, std::size_t packet_bytes) noexcept {
    return slot.capacity_bytes() == std::bit_ceil(packet_bytes);
}

std::size_t Spool::fair_packet_bytes() const noexcept {
    return std::max(spool::page_bytes, std::bit_floor(packets_budget_bytes / (taken_ + 1)));
}

Slot* Spool::take(std::size_t packet_bytes) noexcept {
    const std::size_t capacity = std::bit_ceil(packet_bytes);
    const std::lock_guard lock{mutex()};
    Slot*& first_free = free_[std::countr_zero(capacity)];
    Slot* slot = first_free != nullptr ? std::exchange(first_free, first_free->next_free) : nullptr;
    if (slot == nullptr || !spool::commit_pages(slot->packet(), capacity)) slot = add_slot(capacity);
    if (slot != nullptr) ++taken_;
    return slot;
}

void Spool::give_back(Slot& slot) noexcept {
    slot.let_go();
    spool::release_pages(slot.packet(), slot.capacity_bytes());
    const std::lock_guard lock{mutex()};
    slot.next_free = std::exchange(free_[std::countr_zero(slot.capacity_bytes())], &slot);
    --taken_;
}

Slot* Spool::add_slot(std::size_t capacity_bytes) noexcept {
    const auto add_to = [&](Segment& segment) -> Slot* {
        if (segment.head().name[0] != '\0' && !shared_memory_can_spare(capacity_bytes)) return nullptr;
        Slot* slot = segment.add_slot(capacity_bytes);
        return slot != nullptr && spool::commit_pages(slot->packet(), capacity_bytes) ? slot : nullptr;
    };
    if (Slot* slot = segment_count_ != 0 ? add_to(segments_[segment_count_ - 1]) : nullptr) return slot;
    if (segment_count_ == segments_.size()) return nullptr;
    Segment& next = segments_[segment_count_];
    const std::size_t least_bytes = Segment::bytes_for(capacity_bytes);
    const std::size_t wanted_bytes = std::max(first_segment_bytes << 2 * segment_count_, least_bytes);
    // The process may have a limit on the size of files, or on its address space.
    for (std::size_t bytes = wanted_bytes; !next && bytes >= least_bytes; bytes /= 2) next = make_shared_segment(bytes);
    if (!next) {
        keeper_error_ = errno;
        next = Segment::create(File::failed(errno), wanted_bytes, folder_, flush_interval_ms_);
    }
    if (!next) return nullptr;
    ++segment_count_;
    return add_to(next);
}

// In /dev/shm the packets can be rescued even if the keeper is killed too; in a nameless file, only by the keeper.
Segment Spool::make_shared_segment(std::size_t bytes) noexcept {
    for (const bool is_named : {true, false}) {
        if (is_named && !shared_memory_can_spare(bytes)) continue;
        const File file = is_named ? File{spool::segments_folder, O_TMPFILE | O_RDWR, 0600}
                                   : File::adopt(memfd_create("weft", MFD_CLOEXEC));
        Segment segment = file.error() == 0 ? Segment::create(file, bytes, folder_, flush_interval_ms_) : Segment{};
        if (!segment) continue;
        const auto path = path_of(file);
        if (is_named) give_name(segment, path.data());
        if (const int error = start_keeper(keeper_.c_str(), File{path.data(), O_RDWR}, folder_.path))
            keeper_error_ = error;
        return segment;
    }
    return {};
}

// The name comes last, so a rescuer never meets a segment that is half made or not locked yet.
void Spool::give_name(const Segment& segment, const char* path) const noexcept {
    Segment::Name& name = segment.head().name;
    // Two processes may read the same time, and two containers may have the same process id.
    const std::uint64_t serial = clock_ns(CLOCK_REALTIME) ^ static_cast<std::uint64_t>(getpid()) << 40;
    std::to_chars(std::copy(name_start_.begin(), name_start_.end(), name.begin()), &name.back(), serial, 16);
    const File folder{spool::segments_folder, O_PATH | O_DIRECTORY};
    if (linkat(AT_FDCWD, path, folder.descriptor(), name.data(), AT_SYMLINK_FOLLOW) != 0) name = {};
}

void Spool::close_if_unused() noexcept {
    const std::lock_guard lock{mutex()};
    if (taken_ != 0) return;
    for (Segment& segment : std::span{segments_}.first(segment_count_)) {
        segment.remove_name();
        segment = {};
    }
    start_afresh();
}

void Spool::remove_names() noexcept {
    const std::lock_guard lock{mutex()};
    for (const Segment& segment : std::span{segments_}.first(segment_count_)) segment.remove_name();
}

void Spool::leave_to_parent() noexcept {
    for (Segment& segment : segments_) segment.forget();
    start_afresh();
}

void Spool::start_afresh() noexcept {
    segment_count_ = 0;
    free_ = {};
    taken_ = 0;
    keeper_error_ = 0;
}

}  // namespace weft::writer
