#include "writer/stream_files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "writer/stream_names.hpp"

namespace weft::writer {
namespace {

// Packets double from one page up to this. Larger ones are no faster, and make the stall at their start longer.
constexpr std::size_t max_packet_bytes = 256 << 10;

// A flight recorder removes one file at a time, so it always holds at least three quarters of its cap.
constexpr std::uint64_t files_in_ring = 4;
static_assert(files_in_ring * page_bytes == min_stream_bytes);

// Bounded by the stack that a signal handler may have.
constexpr std::size_t pages_in_one_write = 16;

constexpr std::uint64_t round_down(std::uint64_t bytes) { return bytes / page_bytes * page_bytes; }
constexpr std::uint64_t round_up(std::uint64_t bytes) { return round_down(bytes + page_bytes - 1); }

// A mapping must start on one of the system's pages, which may be larger than ours.
std::size_t lead_bytes(std::uint64_t offset) { return offset % static_cast<std::size_t>(getpagesize()); }

unsigned char* bytes_of(weft_packet* packet) { return reinterpret_cast<unsigned char*>(packet); }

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

int StreamFiles::reattach() noexcept {
    if (packet_.bytes == 0) return 0;
    weft_packet* packet = cursor_.packet;
    if (packet == nullptr) {
        const File file = open_current();
        if (file.error() != 0) return file.error();
        packet = map(file, packet_);
        if (packet == nullptr) return errno;
        if (destination_.is_buffered) *packet = flushed_;
    }
    weft_cursor_attach(&cursor_, packet);
    return 0;
}

int StreamFiles::grow(std::uint64_t bytes) noexcept {
    const std::uint64_t needed = round_up(destination_.head_bytes + WEFT_EVENT_HEADER_BYTES + bytes);
    if (needed > max_file_bytes()) return event_too_large;

    // An empty packet is widened, not left behind: Trace Compass stops at one that lies between two others.
    const bool widens = packet_.bytes != 0 && cursor_.used_bytes == destination_.head_bytes;
    const std::uint64_t wanted = std::max<std::uint64_t>(needed, std::min(2 * packet_.bytes, max_packet_bytes));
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
    std::uint64_t end = std::min(offset + wanted, max_file_bytes());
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
int StreamFiles::append_pages(const File& file, std::uint64_t end) const noexcept {
    std::array<PacketHead, pages_in_one_write> heads;
    std::array<iovec, 2 * pages_in_one_write> pieces;
    std::uint64_t sequence_number = packet_count_;
    for (std::uint64_t offset = packet_.end(); offset < end;) {
        const auto count = static_cast<std::size_t>(std::min<std::uint64_t>(heads.size(), (end - offset) / page_bytes));
        for (std::size_t i = 0; i < count; ++i) {
            heads[i] = empty_page(sequence_number++);
            pieces[2 * i] = {&heads[i], fixed_head_bytes};
            pieces[2 * i + 1] = {const_cast<char*>(destination_.rest_of_page.data()), destination_.rest_of_page.size()};
        }
        if (const int error = file.write({pieces.data(), 2 * count}, offset)) return error;
        offset += count * page_bytes;
    }
    return 0;
}

// Makes one packet of the pages at the end of the file, and moves the cursor there.
int StreamFiles::open_packet(const File& file, Extent next) noexcept {
    weft_packet* packet = map(file, next);
    if (packet == nullptr) return errno;
    const bool is_new = next.offset == packet_.end();

    if (destination_.is_buffered) {
        weft_packet head = is_new ? empty_page(packet_count_).packet : flushed_;
        head.total_bits = std::uint64_t{next.bytes} * 8;
        // The head makes the other pages padding. Then the zeros of the new buffer wipe out their magic numbers.
        if (const int error = file.write(&head, sizeof head, next.offset)) {
            unmap(packet, next);
            return error;
        }
        file.write(bytes_of(packet) + page_bytes, next.bytes - page_bytes, next.offset + page_bytes);
        *packet = flushed_ = head;
    } else {
        weft_packet_widen(packet, page_bytes, next.bytes);
    }

    // Babeltrace 2 takes a first packet's count for the base line, so leave early drops to the second packet.
    if (is_new && packet_count_ == 1 && packet_.bytes != 0 && cursor_.events_discarded != 0) {
        const std::uint64_t none = 0;
        file.write(&none, sizeof none, offsetof(weft_packet, events_discarded));
    }

    if (cursor_.packet != nullptr) unmap(cursor_.packet, packet_);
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
    const std::uint64_t done = flushed_.content_bits / 8;
    int error = file.error();
    if (error == 0)
        error = file.write(bytes_of(cursor_.packet) + done, head.content_bits / 8 - done, packet_.offset + done);
    if (error == 0) error = file.write(&head, sizeof head, packet_.offset);
    if (error == 0) error = file.close();
    if (error == 0) flushed_ = head;
    return error;
}

void StreamFiles::detach() noexcept {
    if (cursor_.packet == nullptr || flush() != 0) return;
    __atomic_store_n(&cursor_.capacity_bytes, 0, __ATOMIC_RELAXED);
    unmap(std::exchange(cursor_.packet, nullptr), packet_);
}

weft_packet* StreamFiles::map(const File& file, Extent extent) const noexcept {
    const std::size_t lead = lead_bytes(extent.offset);
    constexpr int access = PROT_READ | PROT_WRITE;
    void* memory = destination_.is_buffered
                       ? mmap(nullptr, lead + extent.bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
                       : mmap(nullptr, lead + extent.bytes, access, MAP_SHARED, file.descriptor(),
                              static_cast<off_t>(extent.offset - lead));
    if (memory == MAP_FAILED) return nullptr;
    // A child process has no business in its parent's packets.
    madvise(memory, lead + extent.bytes, MADV_DONTFORK);
    return reinterpret_cast<weft_packet*>(static_cast<unsigned char*>(memory) + lead);
}

void StreamFiles::unmap(weft_packet* packet, Extent extent) noexcept {
    const std::size_t lead = lead_bytes(extent.offset);
    munmap(bytes_of(packet) - lead, lead + extent.bytes);
}

}  // namespace weft::writer
