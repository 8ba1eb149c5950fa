#include "output/ctf/stream_file.hpp"

#include <weft/core.h>

#include <cstddef>
#include <utility>

#include "output/ctf/recipe.hpp"
#include "reader/catalog/packet_head.hpp"

namespace weft::output::ctf {
namespace {

constexpr std::size_t header_bytes = 32, word_bytes = 8;

}  // namespace

void StreamFile::set_context(const std::string& bytes) {
    if (bytes == context_) return;
    close_packet();
    context_ = bytes;
}

void StreamFile::add_losses(std::uint64_t events, std::uint64_t packets, std::uint64_t next_cycles) {
    if (is_in_late_start_) close_packet();
    if (identity_.discards_after_packets && events != 0) {
        discarded_events_ += std::exchange(events, 0);
        cycles_ = next_cycles;
    }
    close_packet();
    discarded_events_ += events;
    if (sequence_number_ != 0) sequence_number_ += packets;  // a first packet that is not number 0 is a snapshot's
}

std::string& StreamFile::packet_for(std::uint64_t cycles) {
    if (packet_.size() >= packet_bytes_ || is_in_late_start_) close_packet();
    if (packet_.empty()) {
        put_number(packet_, reader::packet_magic, sizeof reader::packet_magic);
        packet_.append(identity_.trace.begin(), identity_.trace.end());
        put_number(packet_, identity_.class_id, sizeof(std::uint32_t));
        put_number(packet_, identity_.id, word_bytes);
        packet_.append(context_, 0, identity_.header_count_bytes);
        packet_.append((identity_.has_time ? 6 : 4) * word_bytes, '\0');
        packet_.append(context_, identity_.header_count_bytes);
        begin_cycles_ = cycles;
    }
    cycles_ = cycles;
    return packet_;
}

void StreamFile::close_packet() {
    if (packet_.empty()) return;
    is_in_late_start_ = false;
    if (flags_ != 0) packet_[offsetof(weft_packet, flags)] = static_cast<char>(std::exchange(flags_, 0));
    std::string books;
    if (identity_.has_time) {
        for (const std::uint64_t time : {begin_cycles_, cycles_}) put_number(books, time, word_bytes);
    }
    const std::uint64_t bits = 8 * packet_.size();
    for (const std::uint64_t count : {bits, bits, sequence_number_++, discarded_events_})
        put_number(books, count, word_bytes);
    folder_->append(name_, packet_.replace(header_bytes + identity_.header_count_bytes, books.size(), books));
    std::string{}.swap(packet_);
}

void StreamFile::finish(std::uint64_t discarded_events) {
    discarded_events_ += discarded_events;
    close_packet();
}

}  // namespace weft::output::ctf
