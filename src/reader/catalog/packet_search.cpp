#include "reader/catalog/packet_search.hpp"

#include <algorithm>
#include <system_error>

namespace weft::reader {
namespace {

constexpr std::size_t read_bytes = 128 << 10;
// Copying a packet of up to this size costs less than a system call of its own for its head.
constexpr std::uint64_t small_packet_bytes = 4 << 10;
// Without a magic number every offset has to be decoded. Further on, only multiples of the usual size are.
constexpr std::uint64_t blind_search_bytes = 256 << 10;

}  // namespace

PacketSearch::PacketSearch(const TracePlan& trace, FilePool& pool)
    : trace_(trace),
      heads_(trace),
      head_window_(pool, read_bytes),
      window_(pool, read_bytes),
      other_window_(pool, read_bytes) {
    for (const Step& step : trace.packet_header().steps) {
        if (step.op != Op::take_role || !step.node->type->roles.has(Role::packet_magic)) continue;
        if (step.node->mark != 0 || step.node->offset_bits % 8 != 0 || step.node->type->reversed_bits) break;
        magic_bytes_ = step.node->type->byte_order == ByteOrder::big ? "\xC1\xFC\x1F\xC1" : "\xC1\x1F\xFC\xC1";
        magic_offset_ = step.node->offset_bits / 8;
    }
}

PacketHead PacketSearch::head_at(const File& file, std::uint64_t offset, std::uint64_t usual_bytes) {
    const bool reads_ahead = usual_bytes != 0 && usual_bytes <= small_packet_bytes;
    return heads_.read(head_window_, file, offset, 0, offset + (reads_ahead ? read_bytes : usual_head_bytes));
}

// Where the packet would start that the next magic number belongs to.
std::uint64_t PacketSearch::next_magic(const File& file, std::uint64_t from, std::uint64_t before) {
    const std::size_t overhang = magic_bytes_.size() - 1;
    while (from < before) {
        const std::string_view bytes =
            window_.fetch(file, from + magic_offset_, magic_bytes_.size(), before + magic_offset_ + overhang)
                .substr(0, before - from + overhang);
        if (bytes.size() <= overhang) break;
        if (const std::size_t hit = bytes.find(magic_bytes_); hit != std::string_view::npos) return from + hit;
        from += bytes.size() - overhang;
    }
    return before;
}

// Many bytes can pass for one head that has no magic number. Few can pass for three of one size in a row.
bool PacketSearch::starts_chain(const File& file, std::uint64_t offset, const PacketHead& head,
                                std::uint64_t usual_bytes) {
    const std::uint64_t size = head.total_bits / 8;
    const unsigned length_bits =
        std::max(head.roles.bits(Role::packet_total_length), head.roles.bits(Role::packet_content_length));
    if (!head.is_sound() || length_bits < 16 || head.content_bits == head.head_bits) return false;
    for (int confirmed = size == usual_bytes ? 1 : 0; confirmed < 2; ++confirmed) {
        offset += size;
        if (offset >= file.size) return offset == file.size && confirmed > 0;
        if (const PacketHead next = head_at(file, offset); !next.is_sound() || next.total_bits != head.total_bits)
            return false;
    }
    return true;
}

std::uint64_t PacketSearch::find_packet(const File& file, std::uint64_t from, std::uint64_t before,
                                        std::uint64_t usual_bytes, const Stamp* newer_than) {
    for (std::uint64_t at = from; at < before; ++at) {
        if (has_magic()) {
            at = next_magic(file, at, before);
        } else if (at - from > blind_search_bytes) {
            at = usual_bytes != 0 ? at + (usual_bytes - at % usual_bytes) % usual_bytes : before;
        }
        if (at >= before) break;
        const PacketHead head = heads_.read(other_window_, file, at);
        // Where a tracer gets the lengths wrong, it does so in every packet.
        const bool is_packet = has_magic()
                                   ? head.is_sound() || (head.flaw == PacketHead::bad_lengths && !head.wrong_uuid)
                                   : starts_chain(file, at, head, usual_bytes);
        if (!is_packet) continue;
        if (newer_than == nullptr || (is_newer(stamp_of(head, at), *newer_than) && head.content_bits > head.head_bits))
            return at;
    }
    return before;
}

std::uint64_t PacketSearch::trailing_fill_start(const File& file, std::uint64_t from, std::uint64_t end, char fill) {
    for (std::uint64_t size = usual_head_bytes; end > from; size = read_bytes) {
        const std::uint64_t start = end - std::min(size, end - from);
        const std::string_view bytes = window_.fetch(file, start, end - start, end).substr(0, end - start);
        if (const std::size_t last = bytes.find_last_not_of(fill); last != std::string_view::npos)
            return start + last + 1;
        end = start;
    }
    return from;
}

std::string PacketSearch::opening(const File& file) {
    constexpr std::size_t telling_bytes = 16;
    const PacketHead head = head_at(file, 0);
    if (head.flaw != PacketHead::none) return {};
    const Stamp stamp = stamp_of(head, 0);
    std::string opening =
        std::to_string(stamp.start_time.value_or(0)) + '/' + std::to_string(stamp.sequence_number.value_or(0)) + '/';
    // Bytes of the first event too, as far as they are written.
    const std::uint64_t written = std::min(head.content_bits / 8, file.size);
    const std::size_t size = std::min<std::uint64_t>(written - std::min(written, head.head_bytes()), telling_bytes);
    const std::string_view event = head_window_.fetch(file, head.head_bytes(), size, 0).substr(0, size);
    return opening += event.substr(0, event.find_last_not_of('\0') + 1);
}

void PacketSearch::split(const PacketRun& run, std::vector<PacketRun>& packets) {
    const std::size_t before = packets.size();
    if (run.packets > 1) {
        heads_.visit(head_window_, *run.file, run.first.offset_bytes, run.last.offset_bytes,
                     [&](const PacketHead& head, std::uint64_t at) {
                         if (head.stream == run.stream)
                             packets.push_back(run_of(*run.file, head, at, at + head.total_bits / 8));
                         return true;
                     });
    }
    if (packets.size() - before == run.packets) return;
    packets.resize(before);
    packets.push_back(run);
}

const PacketRun* PacketSearch::fuller_copy(const PacketRun& a, const PacketRun& b) {
    if (a.packets != 1 || b.packets != 1) return nullptr;
    try {
        // The offset and size of a packet's events, in whole bytes.
        const auto events_of = [&](const PacketRun& run) {
            const PacketHead head = head_at(*run.file, run.first.offset_bytes);
            const std::uint64_t content_bits = run.is_regular() ? head.content_bits : run.content_bits;
            return std::pair{run.first.offset_bytes + head.head_bits / 8,
                             content_bits / 8 - std::min(content_bits, head.head_bits) / 8};
        };
        const auto [a_offset, a_size] = events_of(a);
        const auto [b_offset, b_size] = events_of(b);
        const std::uint64_t common = std::min(a_size, b_size);
        for (std::uint64_t done = 0; done < common; done += read_bytes) {
            const std::size_t part = std::min<std::uint64_t>(read_bytes, common - done);
            const std::string_view bytes = window_.fetch(*a.file, a_offset + done, part, a.end_bytes).substr(0, part);
            if (bytes.size() != part ||
                bytes != other_window_.fetch(*b.file, b_offset + done, part, b.end_bytes).substr(0, part))
                return nullptr;
        }
        return b_size > a_size ? &b : &a;
    } catch (const std::system_error&) {
        return nullptr;  // both are kept, and the cursor will report the file
    }
}

}  // namespace weft::reader
