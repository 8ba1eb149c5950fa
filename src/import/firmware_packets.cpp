#include "import/firmware_packets.hpp"

#include <algorithm>
#include <stdexcept>

#include "import/firmware_bytes.hpp"
#include "import/text.hpp"

namespace weft::import {
namespace {

using State = Packet::State;

constexpr std::size_t head_bytes = WEFT_CAPTURE_HEAD_BYTES;
constexpr std::size_t max_damaged_packets = 20'000;

// The size that the packet at the start of `bytes` has on a link, or 0 if its head is cut or makes no sense.
std::size_t size_of(std::string_view bytes, ByteOrder order) {
    if (bytes.size() < head_bytes) return 0;
    const auto content_bits = load<std::uint64_t>(bytes, offsetof(weft_packet, content_bits), order);
    const auto total_bits = load<std::uint64_t>(bytes, offsetof(weft_packet, total_bits), order);
    const bool is_sound = content_bits % 8 == 0 && content_bits >= head_bytes * 8 && content_bits <= total_bits &&
                          total_bits <= WEFT_MAX_PACKET_BYTES * 8 &&
                          load<std::uint32_t>(bytes, offsetof(weft_packet, stream_class_id), order) == 0 &&
                          load<std::uint64_t>(bytes, offsetof(weft_packet, stream_id), order) < WEFT_MAX_CPUS;
    return is_sound ? (content_bits + 31) / 32 * 4 : 0;
}

Packet read_packet(std::string_view bytes, ByteOrder order) {
    const std::size_t size = size_of(bytes, order);
    if (size == 0) return {};
    const auto number = [&](std::size_t offset) { return load<std::uint64_t>(bytes, offset, order); };
    const auto seal = load<std::uint32_t>(bytes, WEFT_SEAL_OFFSET, order);
    constexpr std::size_t origin = offsetof(weft_packet, uuid);
    const std::size_t content_bytes = number(offsetof(weft_packet, content_bits)) / 8;
    Packet packet{.state = State::whole,
                  .seal = static_cast<weft_seal>(seal & WEFT_SEAL_MASK),
                  .cpu = static_cast<std::uint32_t>(number(offsetof(weft_packet, stream_id))),
                  .fingerprint = load<std::uint32_t>(bytes, origin + offsetof(weft_origin, fingerprint), order),
                  .clock_hz = number(origin + offsetof(weft_origin, clock_hz)),
                  .number = number(offsetof(weft_packet, sequence_number)),
                  .time_begin = number(offsetof(weft_packet, time_begin)),
                  .time_end = number(offsetof(weft_packet, time_end)),
                  .events_discarded = number(offsetof(weft_packet, events_discarded)),
                  .events = bytes.substr(head_bytes, content_bytes - head_bytes)};
    const bool has_checksum = seal > WEFT_SEAL_IN_MEMORY;
    if (bytes.size() < (has_checksum ? size : content_bytes)) {
        packet.state = State::cut;
    } else if (has_checksum) {
        const std::uint32_t checksum = add_to_checksum(add_to_checksum(0, bytes.substr(0, WEFT_SEAL_OFFSET), order),
                                                       bytes.substr(head_bytes, size - head_bytes), order);
        if ((checksum ^ seal) > WEFT_SEAL_MASK || packet.seal < WEFT_SEAL_QUEUED) packet.state = State::spoilt;
    }
    return packet;
}

// A task that prints while another sends puts its lines inside a packet. They are found by trial: taking out the right
// ones gives the right checksum.
class Mender {
public:
    // The packet that starts `bytes` without those lines, or nothing.
    std::optional<std::string> mend(std::string_view bytes, ByteOrder order) {
        order_ = order;
        kept_.clear();
        trials_left_ = 4000;
        if (!search(bytes.substr(0, WEFT_MAX_PACKET_BYTES + max_text_bytes))) return std::nullopt;
        return kept_;
    }

private:
    static constexpr std::size_t min_line_bytes = 3, max_text_bytes = 16 << 10;
    // A packet's own bytes before a line may look like text too.
    static constexpr std::size_t max_false_letters = 24;

    static bool is_text(char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t' || c == '\x1b'; }

    // The first stretch of text that starts before `limit` and ends in a line feed. It is empty if there is none.
    static std::string_view first_lines(std::string_view bytes, std::size_t limit) {
        for (std::size_t at = 0; at < std::min(limit, bytes.size());) {
            const std::string_view rest = bytes.substr(at);
            const std::string_view text = rest.substr(0, std::ranges::find_if_not(rest, is_text) - rest.begin());
            const std::string_view lines = text.substr(0, text.rfind('\n') + 1);
            if (lines.size() >= min_line_bytes) return lines;
            at += text.size() + 1;
        }
        return {};
    }

    // Whether `kept_` and a choice of `rest` make a whole packet, which is then left in `kept_`.
    bool search(std::string_view rest) {
        const std::size_t start = kept_.size();
        const std::size_t size = start < head_bytes ? head_bytes : size_of(kept_, order_);
        if (size == 0 || trials_left_ == 0 || bytes_left_ < size) return false;
        --trials_left_;
        bytes_left_ -= size;
        if (start >= size) return is_whole();

        const auto keep = [&](std::size_t bytes, std::size_t resume) {
            kept_.resize(start);
            kept_.append(rest.substr(0, bytes));
            return search(rest.substr(resume));
        };
        const std::size_t missing = size - start;
        const std::string_view lines = first_lines(rest, missing);
        if (lines.empty()) return missing <= rest.size() && keep(missing, missing);
        const auto first = static_cast<std::size_t>(lines.data() - rest.data());
        const std::size_t end = first + lines.size();
        for (std::size_t own = 0; own <= std::min(max_false_letters, lines.size() - min_line_bytes); ++own) {
            if (keep(first + own, end) || (lines.ends_with("\n\n") && keep(first + own, end - 1))) return true;
        }
        return keep(end, end);
    }

    bool is_whole() const {
        const Packet packet = read_packet(kept_, order_);
        return packet.state == State::whole && packet.seal >= WEFT_SEAL_QUEUED;
    }

    ByteOrder order_ = ByteOrder::little;
    std::string kept_;
    std::size_t trials_left_ = 0;                    // for one packet
    std::size_t bytes_left_ = std::size_t{1} << 30;  // of all trials on a capture
};

}  // namespace

Packets find_packets(std::string_view capture) {
    Packets packets;
    Mender mender;
    MagicSearch search{capture, WEFT_PACKET_MAGIC};
    std::size_t from = 0, damaged = 0;
    while (const std::optional<MagicSearch::Match> match = search.next(from)) {
        const std::string_view rest = capture.substr(match->offset);
        Packet packet = read_packet(rest, match->order);
        from = match->offset + 1;
        // A fault has struck while the head was written, and the oldest packet was already given up.
        if (packet.state == State::whole && packet.seal == WEFT_SEAL_NONE) continue;
        if (packet.state != State::whole) {
            if (std::optional<std::string> mended = mender.mend(rest, match->order))
                packet = read_packet(packets.mended.emplace_back(std::move(*mended)), match->order);
        }
        if (packet.state == State::whole) {
            from = match->offset + head_bytes + packet.events.size();
        } else if (++damaged > max_damaged_packets) {
            throw std::runtime_error{"the capture has more damaged packets than the limit of 20,000"};
        }
        packet.offset = match->offset;
        packets.list.push_back(packet);
    }
    return packets;
}

TextCapture::TextCapture(std::string_view log) {
    constexpr std::string_view opening = WEFT_TEXT_OPENING;
    const std::string text = plain_text(log);
    std::size_t number = 1;
    for (std::string_view rest = text; !rest.empty(); ++number) {
        std::string_view line = take_line(rest);
        for (std::size_t at = 0; (at = line.find(opening)) != std::string_view::npos;) {
            line.remove_prefix(at + opening.size());
            lines.emplace_back(bytes.size(), number);
            decode_base64(line.substr(0, std::ranges::find_if_not(line, is_base64) - line.begin()), bytes);
        }
    }
}

std::size_t TextCapture::line_of(std::size_t offset) const {
    return std::prev(std::ranges::upper_bound(lines, std::pair{offset, SIZE_MAX}))->second;
}

}  // namespace weft::import
