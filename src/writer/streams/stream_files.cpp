#include "writer/streams/stream_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "system/kernel.hpp"
#include "writer/folder/stream_ids.hpp"

namespace weft::writer {
namespace {

using spool::StreamName;

// A flight recorder removes one file at a time, so it always holds at least three quarters of its cap.
constexpr std::uint64_t files_in_ring = 4;
static_assert(files_in_ring * page_bytes == min_stream_bytes);

// The kernel backs one write with one block of memory, which costs a third less than eight of 64 KiB.
constexpr std::size_t pages_in_one_write = max_packet_bytes / page_bytes;
constexpr std::size_t pages_in_small_write = 4;

// From this size on, taking a packet's blocks on the disk at once is cheaper than having each page reserve its own.
constexpr std::size_t least_reserved_bytes = 128 << 10;

constexpr std::uint64_t round_down(std::uint64_t bytes) { return bytes / page_bytes * page_bytes; }
constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit = page_bytes) {
    return (bytes + unit - 1) / unit * unit;
}

// Each packet is about as large as the file before it, and ends on a multiple of that. The kernel backs aligned writes
// with large blocks of memory, and then takes one page fault for each block, not for each page.
constexpr std::uint64_t packet_end(std::uint64_t offset, std::uint64_t needed_bytes, std::uint64_t most_bytes) {
    return round_up(offset + needed_bytes, std::clamp<std::uint64_t>(std::bit_floor(offset), page_bytes, most_bytes));
}

}  // namespace

File StreamFiles::open_current() const noexcept {
    return destination_.files().open_stream(StreamName{*owner_.id, file_number_}, packet_.end());
}

int StreamFiles::claim() noexcept {
    if (is_claimed_) return 0;
    std::uint64_t id = owner_.id.value_or(0);
    const File folder = destination_.files().open();
    const int error = owner_.id ? claim_stream(folder, id) : claim_free_stream(folder, id);
    is_claimed_ = error == 0;
    if (is_claimed_) owner_.id = id;
    return error;
}

// The claimed file of a flight recorder stays, empty, so that the id stays taken.
int StreamFiles::start_next_file() noexcept {
    const File folder = destination_.files().open();
    if (folder.error() != 0) return folder.error();
    const std::uint64_t next = file_number_ + 1;
    if (next > files_in_ring)
        kernel::unlinkat(folder.descriptor(), StreamName{*owner_.id, next - files_in_ring}.c_str(), 0);
    const File file{folder, StreamName{*owner_.id, next}.c_str(), O_WRONLY | O_CREAT | O_EXCL};
    if (file.error() != 0) return file.error();
    detach();
    file_number_ = next;
    packet_ = {};
    return 0;
}

std::uint64_t StreamFiles::max_file_bytes() const noexcept {
    if (destination_.max_stream_bytes == 0) return round_down(INT64_MAX);
    return round_down(destination_.max_stream_bytes / (is_ring() ? files_in_ring : 1));
}

int StreamFiles::make_room(std::uint64_t bytes, std::uint64_t time) noexcept {
    if (const int error = claim()) return error;
    if (const int error = reattach()) return error;
    if (time < cursor_.time) weft_cursor_rewind(&cursor_, time);
    cursor_.time = time;
    if (weft_cursor_fits(&cursor_, bytes)) return 0;
    return grow(bytes);
}

int StreamFiles::reattach() noexcept {
    if (packet_.bytes == 0) return 0;
    if (open_.packet() == nullptr) {
        const File file = open_current();
        if (const int error = file.error() != 0 ? file.error() : open_.open(file, file_number_, packet_)) return error;
    }
    weft_cursor_attach(&cursor_, open_.packet());
    return 0;
}

int StreamFiles::grow(std::uint64_t bytes) noexcept {
    const std::uint64_t needed = round_up(destination_.head_bytes + WEFT_EVENT_HEADER_BYTES + bytes);
    if (needed > max_file_bytes()) return event_too_large;

    // An empty packet is widened, not left behind: Trace Compass stops at one that lies between two others.
    const bool widens = packet_.bytes != 0 && cursor_.used_bytes == destination_.head_bytes;
    const std::uint64_t offset = widens ? packet_.offset : packet_.end();
    const bool file_is_full = offset + needed > max_file_bytes();
    if (file_is_full && !is_ring()) return at_size_cap;

    // A packet that cannot be written is kept, and the new events are dropped in its place.
    if (const int error = open_.finish()) return error;
    const bool takes_next_file = is_ring() && (file_is_full || file_number_ == 0);
    int error = takes_next_file ? start_next_file() : 0;
    if (error == 0) error = add_packet(takes_next_file ? 0 : offset, needed);
    if (error != 0) open_.resume();
    return error;
}

int StreamFiles::add_packet(std::uint64_t offset, std::uint64_t needed_bytes) noexcept {
    const File file = open_current();
    if (file.error() != 0) return file.error();
    const std::size_t most_bytes =
        std::min(max_packet_bytes, open_.is_buffered() ? spool_.fair_packet_bytes() : SIZE_MAX);
    std::uint64_t end = std::min(packet_end(offset, needed_bytes, most_bytes), max_file_bytes());
    int error = append_pages(file, end);
    if (error != 0) {
        // The last of a full disk may still be enough.
        end = std::min(end, round_down(file.size()));
        if (end >= offset + needed_bytes) error = file.resize(end);
    }
    if (open_.is_buffered()) {
        const int late_error = file.confirm_writes();
        if (error == 0) error = late_error;
    }
    if (error == 0) error = open_packet(file, {offset, static_cast<std::size_t>(end - offset)});
    if (error != 0) file.resize(packet_.end());
    return error;
}

PacketHead StreamFiles::empty_page(std::uint64_t sequence_number) const noexcept {
    PacketHead head{.cpu_id = cpu_id(), .pid = owner_.pid, .rank = owner_.rank};
    weft_packet_init(&head.packet, &cursor_, destination_.uuid.data(), *owner_.id, sequence_number,
                     destination_.head_bytes, page_bytes);
    head.packet.flags = owner_.flags;
    return head;
}

// Each new page is an empty packet, so the file is valid wherever a kill stops this. And since the space is taken by
// writing, a full disk shows here, and not as a SIGBUS in the middle of an event.
int StreamFiles::append_pages(const File& file, std::uint64_t end) noexcept {
    if (destination_.leaves_spare_bytes &&
        free_bytes_if_copy_on_write(destination_.folder.c_str()).value_or(spare_bytes) < spare_bytes)
        return ENOSPC;
    const std::uint64_t bytes = end - std::min(end, packet_.end());
    const auto most = static_cast<std::size_t>(std::min<std::uint64_t>(pages_in_one_write, bytes / page_bytes));
    constexpr std::size_t bytes_for_page = 2 * sizeof(iovec) + sizeof(PacketHead);
    alignas(PacketHead) std::array<unsigned char, pages_in_small_write * bytes_for_page> small;
    if (most > pages_in_small_write && !scratch_) scratch_ = Window::scratch(pages_in_one_write * bytes_for_page);
    if (most > pages_in_small_write && !scratch_) return errno;
    auto* const pieces = reinterpret_cast<iovec*>(scratch_ ? scratch_.bytes_at(0) : small.data());
    auto* const heads = reinterpret_cast<PacketHead*>(pieces + 2 * most);

    if (!destination_.is_buffered && bytes >= least_reserved_bytes) file.try_to_reserve(packet_.end(), bytes);
    std::uint64_t sequence_number = packet_count_;
    for (std::uint64_t offset = packet_.end(); offset < end;) {
        const auto count = static_cast<std::size_t>(std::min<std::uint64_t>(most, (end - offset) / page_bytes));
        for (std::size_t i = 0; i < count; ++i) {
            heads[i] = empty_page(sequence_number++);
            pieces[2 * i] = {&heads[i], fixed_head_bytes};
            pieces[2 * i + 1] = {const_cast<char*>(destination_.rest_of_page.data()), destination_.rest_of_page.size()};
        }
        if (const int error = file.write({pieces, 2 * count}, offset)) return error;
        offset += count * page_bytes;
    }
    return 0;
}

// Makes one packet of the pages at the end of the file, and moves the cursor there.
int StreamFiles::open_packet(const File& file, Place next) noexcept {
    if (const int error = open_.open(file, file_number_, next)) return error;
    if (!open_.is_buffered()) weft_packet_widen(open_.packet(), page_bytes, next.bytes);
    const bool is_new = next.offset == packet_.end();

    // Babeltrace 2 takes a first packet's count for the base line, so leave early drops to the second packet.
    if (is_new && packet_count_ == 1 && packet_.bytes != 0 && cursor_.events_discarded != 0) {
        const std::uint64_t none = 0;
        file.write(&none, sizeof none, offsetof(weft_packet, events_discarded));
    }

    weft_cursor_attach(&cursor_, open_.packet());
    packet_ = next;
    if (is_new) ++packet_count_;
    return 0;
}

int StreamFiles::detach() noexcept {
    if (const int error = open_.finish()) return error;
    __atomic_store_n(&cursor_.capacity_bytes, 0, __ATOMIC_RELAXED);
    cursor_.packet = nullptr;
    open_.close();
    scratch_ = {};
    return 0;
}

}  // namespace weft::writer
