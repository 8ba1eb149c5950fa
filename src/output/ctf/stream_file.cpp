#include "output/ctf/stream_file.hpp"

#include <weft/core.h>

#include <algorithm>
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
    end_packet();
    context_ = bytes;
}

std::string& StreamFile::packet_for(std::uint64_t cycles) {
    if (packet_.size() >= packet_bytes_ || is_in_late_start_) end_packet();
    cycles = std::max(cycles, cycles_);
    if (packet_.empty()) [[unlikely]]
        open_packet(std::clamp(std::exchange(next_begin_cycles_, std::nullopt).value_or(cycles), cycles_, cycles));
    cycles_ = cycles;
    return packet_;
}

void StreamFile::open_packet(std::uint64_t begin_cycles) {
    put_number(packet_, reader::packet_magic, sizeof reader::packet_magic);
    packet_.append(identity_.trace.begin(), identity_.trace.end());
    put_number(packet_, identity_.class_id, sizeof(std::uint32_t));
    put_number(packet_, identity_.id, word_bytes);
    packet_.append(context_, 0, identity_.header_count_bytes);
    packet_.append((identity_.has_time ? 6 : 4) * word_bytes, '\0');
    packet_.append(context_, identity_.header_count_bytes);
    head_bytes_ = packet_.size();
    begin_cycles_ = begin_cycles;
    has_packets_ = true;
}

void StreamFile::end_packet(std::uint64_t cycles) {
    cycles_ = std::max(cycles_, cycles);
    if (packet_.empty()) return;
    is_in_late_start_ = false;
    if (flags_ != 0) packet_[offsetof(weft_packet, flags)] = static_cast<char>(std::exchange(flags_, 0));
    if (identity_.counts_discards_from_zero && sequence_number_ == 0 && discarded_events_ != 0)
        write_packet(head_bytes_, begin_cycles_, 0);
    write_packet(packet_.size(), cycles_, discarded_events_);
    std::string{}.swap(packet_);
}

// Of the open packet's first bytes.
void StreamFile::write_packet(std::size_t bytes, std::uint64_t end_cycles, std::uint64_t discarded_events) {
    std::string books;
    if (identity_.has_time) {
        for (const std::uint64_t time : {begin_cycles_, end_cycles}) put_number(books, time, word_bytes);
    }
    const std::uint64_t bits = 8 * bytes;
    for (const std::uint64_t count : {bits, bits, sequence_number_++, discarded_events})
        put_number(books, count, word_bytes);
    told_discards_ = discarded_events;
    packet_.replace(header_bytes + identity_.header_count_bytes, books.size(), books);
    if (unwritten_.empty() && bytes >= packet_bytes_ / 2) return append_({packet_.data(), bytes});
    if (unwritten_.append(packet_, 0, bytes).size() >= packet_bytes_ / 2) append_(std::exchange(unwritten_, {}));
}

void StreamFile::discard(std::uint64_t events) {
    if (is_in_late_start_ && events != 0) end_packet();
    discarded_events_ += events;
}

void StreamFile::skip_packets(std::uint64_t packets) {
    end_packet();
    if (sequence_number_ != 0) sequence_number_ += packets;
}

void StreamFile::finish(std::uint64_t cycles) {
    if (packet_.empty() && discarded_events_ != told_discards_) packet_for(cycles_);
    end_packet(cycles);
    if (!unwritten_.empty()) append_(std::exchange(unwritten_, {}));
}

}  // namespace weft::output::ctf
