#include "writer/streams/open_packet.hpp"

#include <unistd.h>

#include <cerrno>

#include "system/kernel.hpp"

namespace weft::writer {
namespace {

// Linux allows a process 65,530 mappings by default, and without a free one it can neither allocate nor start a thread.
// A mapped stream takes up to two. Further streams are buffered, which takes a few mappings for all.
constexpr std::size_t max_mapped_streams = 8192;
std::atomic<std::size_t> mapped_streams = 0;

}  // namespace

bool OpenPacket::is_buffered() const noexcept {
    return packet_ != nullptr ? slot_ != nullptr : destination_.is_buffered || mapped_streams >= max_mapped_streams;
}

void OpenPacket::forget_mappings() noexcept { mapped_streams = 0; }

int OpenPacket::open(const File& file, std::uint64_t file_number, Place place) noexcept {
    if (const int error = is_buffered() ? buffer(file, file_number, place) : map(file, place)) return error;
    file_number_ = file_number;
    offset_ = place.offset;
    return 0;
}

int OpenPacket::map(const File& file, Place place) noexcept {
    if (!window_.covers(place)) {
        Window next = Window::onto(file, place);
        if (!next) return errno;
        if (!window_) ++mapped_streams;
        window_ = std::move(next);
    }
    packet_ = window_.packet_at(place.offset);
    return 0;
}

int OpenPacket::buffer(const File& file, std::uint64_t file_number, Place place) noexcept {
    weft_packet head{};
    const ssize_t count = kernel::pread(file.descriptor(), &head, sizeof head, static_cast<off_t>(place.offset));
    if (count != sizeof head) return count < 0 ? errno : ESTALE;
    head.total_bits = std::uint64_t{place.bytes} * 8;

    spool::Slot* slot =
        slot_ != nullptr && Spool::is_right_size(*slot_, place.bytes) ? slot_ : spool_.take(place.bytes);
    if (slot == nullptr) return ENOMEM;
    const weft_packet before = slot == slot_ ? *packet_ : head;
    slot->hold(head, file_number, place.offset);
    // No event is taken before the file says that some may be missing.
    if (const int error = slot->write_out(destination_.files())) {
        if (slot == slot_) {
            slot->hold(before, file_number_, offset_);
        } else {
            spool_.give_back(*slot);
        }
        return error;
    }
    if (slot_ != nullptr && slot_ != slot) spool_.give_back(*slot_);
    slot_ = slot;
    packet_ = slot->packet();
    return 0;
}

int OpenPacket::flush() noexcept { return slot_ != nullptr ? slot_->write_out(destination_.files()) : 0; }

int OpenPacket::finish() noexcept { return slot_ != nullptr ? slot_->finish(destination_.files()) : 0; }

void OpenPacket::resume() noexcept {
    if (slot_ == nullptr) return;
    slot_->hold(weft_packet{*packet_}, file_number_, offset_);
    flush();
}

void OpenPacket::close() noexcept {
    if (slot_ != nullptr) spool_.give_back(*std::exchange(slot_, nullptr));
    if (window_) --mapped_streams;
    window_ = {};
    packet_ = nullptr;
}

}  // namespace weft::writer
