#include "writer/stream_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "writer/stream_names.hpp"

namespace weft::writer {
namespace {

// Packets double from one page up to this. Larger ones would save few system calls, and stall longer at their start.
constexpr std::size_t max_packet_bytes = 512 << 10;

// A flight recorder removes one file at a time, so it always holds at least three quarters of its cap.
constexpr std::uint64_t files_in_ring = 4;
static_assert(files_in_ring * page_bytes == min_stream_bytes);

// The kernel backs one write with one block of memory, which costs a third less than eight of 64 KiB.
constexpr std::size_t pages_in_one_write = max_packet_bytes / page_bytes;

// From this size on, taking a packet's blocks on the disk at once is cheaper than having each page reserve its own.
constexpr std::size_t least_reserved_bytes = 128 << 10;

constexpr std::uint64_t round_down(std::uint64_t bytes) { return bytes / page_bytes * page_bytes; }
constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit = page_bytes) {
    return (bytes + unit - 1) / unit * unit;
}

// Each packet is about as large as the file before it, and ends on a multiple of that. The kernel backs aligned writes
// with large blocks of memory, and then takes one page fault for each block, not for each page.
constexpr std::uint64_t packet_end(std::uint64_t offset, std::uint64_t needed_bytes) {
    return round_up(offset + needed_bytes,
                    std::clamp<std::uint64_t>(std::bit_floor(offset), page_bytes, max_packet_bytes));
}

}  // namespace

File StreamFiles::open_folder() const noexcept {
    File folder{destination_.folder.c_str(), O_PATH | O_DIRECTORY};
    if (folder.error() != 0 || faccessat(folder.descriptor(), destination_.marker.c_str(), F_OK, 0) == 0) return folder;
    return File::failed(errno);
}

File StreamFiles::open_current() const noexcept {
    File file{open_folder(), StreamName{*owner_.id, file_number_}.c_str(), O_RDWR};
    if (file.error() != 0 || file.size() >= packet_.end()) return file;
    return File::failed(ESTALE);
}

int StreamFiles::claim() noexcept {
    if (is_claimed_) return 0;
    std::uint64_t id = owner_.id.value_or(0);
    const int error = owner_.id ? claim_stream(open_folder(), id) : claim_free_stream(open_folder(), id);
    is_claimed_ = error == 0;
    if (is_claimed_) owner_.id = id;
    return error;
}

// The claimed file of a flight recorder stays, empty, so that the id stays taken.
int StreamFiles::start_next_file() noexcept {
    const File folder = open_folder();
    if (folder.error() != 0) return folder.error();
    const std::uint64_t next = file_number_ + 1;
    if (next > files_in_ring) unlinkat(folder.descriptor(), StreamName{*owner_.id, next - files_in_ring}.c_str(), 0);
    const File file{folder, StreamName{*owner_.id, next}.c_str(), O_WRONLY | O_CREAT | O_EXCL};
    if (file.error() != 0) return file.error();
    detach();
    file_number_ = next;
    packet_ = {};
    return 0;
}

std::uint64_t StreamFiles::max_file_bytes() const noexcept {
    if (destination_.max_stream_bytes == 0) return round_down(INT64_MAX);
    return round_down(destination_.max_stream_bytes / (destination_.overwrites ? files_in_ring : 1));
}

int StreamFiles::make_room(std::uint64_t bytes, std::uint64_t time) noexcept {
    if (const int error = claim()) return error;
    if (const int error = reattach()) return error;
    if (time < cursor_.time) weft_cursor_rewind(&cursor_, time);
    cursor_.time = time;
    if (weft_cursor_fits(&cursor_, bytes)) return 0;
    // A packet that cannot be flushed is kept, and the new events are dropped in its place.
    if (const int error = flush()) return error;
    return grow(bytes);
}

Window StreamFiles::map(const File& file, Place packet) const noexcept {
    return destination_.is_buffered ? Window::instead_of(packet) : Window::onto(file, packet);
}

int StreamFiles::reattach() noexcept {
    if (packet_.bytes == 0) return 0;
    if (!window_.covers(packet_)) {
        const File file = open_current();
        if (file.error() != 0) return file.error();
        window_ = map(file, packet_);
        if (!window_.covers(packet_)) return errno;
        if (destination_.is_buffered) *window_.packet_at(packet_.offset) = flushed_;
    }
    weft_cursor_attach(&cursor_, window_.packet_at(packet_.offset));
    return 0;
}

int StreamFiles::grow(std::uint64_t bytes) noexcept {
    const std::uint64_t needed = round_up(destination_.head_bytes + WEFT_EVENT_HEADER_BYTES + bytes);
    if (needed > max_file_bytes()) return event_too_large;

    // An empty packet is widened, not left behind: Trace Compass stops at one that lies between two others.
    const bool widens = packet_.bytes != 0 && cursor_.used_bytes == destination_.head_bytes;
    std::uint64_t offset = widens ? packet_.offset : packet_.end();
    const bool file_is_full = offset + needed > max_file_bytes();
    if (destination_.overwrites && (file_is_full || file_number_ == 0)) {
        if (const int error = start_next_file()) return error;
        offset = 0;
    } else if (file_is_full) {
        return at_size_cap;
    }

    const File file = open_current();
    if (file.error() != 0) return file.error();
    std::uint64_t end = std::min(packet_end(offset, needed), max_file_bytes());
    int error = append_pages(file, end);
    if (error != 0) {
        // The last of a full disk may still be enough.
        end = std::min(end, round_down(file.size()));
        if (end >= offset + needed) error = ftruncate(file.descriptor(), static_cast<off_t>(end)) == 0 ? 0 : errno;
    }
    if (error == 0) error = open_packet(file, {offset, static_cast<std::size_t>(end - offset)});
    if (error != 0 && ftruncate(file.descriptor(), static_cast<off_t>(packet_.end())) != 0) return errno;
    return error;
}

PacketHead StreamFiles::empty_page(std::uint64_t sequence_number) const noexcept {
    PacketHead head{.cpu_id = cpu_id(), .pid = owner_.pid, .rank = owner_.rank};
    weft_packet_init(&head.packet, &cursor_, destination_.uuid.data(), *owner_.id, sequence_number,
                     destination_.head_bytes, page_bytes);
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
    const Place needed{0, static_cast<std::size_t>(round_up(most * (2 * sizeof(iovec) + sizeof(PacketHead))))};
    if (!scratch_.covers(needed)) scratch_ = Window::instead_of(needed);
    if (!scratch_.covers(needed)) return errno;
    auto* const pieces = reinterpret_cast<iovec*>(scratch_.bytes_at(0));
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
    Window fresh = window_.covers(next) ? Window{} : map(file, next);
    const Window& window = window_.covers(next) ? window_ : fresh;
    if (!window.covers(next)) return errno;
    weft_packet* packet = window.packet_at(next.offset);
    const bool is_new = next.offset == packet_.end();

    if (destination_.is_buffered) {
        weft_packet head = is_new ? empty_page(packet_count_).packet : flushed_;
        head.total_bits = std::uint64_t{next.bytes} * 8;
        // The head makes the other pages padding. Then the zeros of the new buffer wipe out their magic numbers.
        if (const int error = file.write(&head, sizeof head, next.offset)) return error;
        file.write(window.bytes_at(next.offset + page_bytes), next.bytes - page_bytes, next.offset + page_bytes);
        *packet = flushed_ = head;
    } else {
        weft_packet_widen(packet, page_bytes, next.bytes);
    }

    // Babeltrace 2 takes a first packet's count for the base line, so leave early drops to the second packet.
    if (is_new && packet_count_ == 1 && packet_.bytes != 0 && cursor_.events_discarded != 0) {
        const std::uint64_t none = 0;
        file.write(&none, sizeof none, offsetof(weft_packet, events_discarded));
    }

    if (&window == &fresh) window_ = std::move(fresh);
    weft_cursor_attach(&cursor_, packet);
    packet_ = next;
    if (is_new) ++packet_count_;
    return 0;
}

int StreamFiles::flush() noexcept {
    if (!destination_.is_buffered || cursor_.packet == nullptr) return 0;
    weft_packet head{};
    weft_packet_snapshot(&head, cursor_.packet);
    if (std::memcmp(&head, &flushed_, sizeof head) == 0) return 0;

    // The events go into the padding, and then the head takes them in.
    File file = open_current();
    const std::uint64_t start = packet_.offset + flushed_.content_bits / 8;
    const auto bytes = static_cast<std::size_t>((head.content_bits - flushed_.content_bits) / 8);
    int error = file.error();
    if (error == 0) error = file.write(window_.bytes_at(start), bytes, start);
    if (error == 0) error = file.write(&head, sizeof head, packet_.offset);
    if (error == 0) error = file.close();
    if (error == 0) flushed_ = head;
    return error;
}

void StreamFiles::detach() noexcept {
    if (cursor_.packet == nullptr || flush() != 0) return;
    __atomic_store_n(&cursor_.capacity_bytes, 0, __ATOMIC_RELAXED);
    cursor_.packet = nullptr;
    window_ = {};
    scratch_ = {};
}

}  // namespace weft::writer
