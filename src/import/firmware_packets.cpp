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
// ones gives the right checksum. Each guess has a price, and the cheap ways to mend are tried first.
class Mender {
public:
    explicit Mender(std::size_t capture_bytes) : bytes_left_{(std::size_t{1} << 28) + 64 * capture_bytes} {}

    // The packet that starts `bytes` without those lines or a console's carriage returns, or nothing.
    std::optional<std::string> mend(std::string_view bytes, ByteOrder order) {
        order_ = order;
        const std::size_t size = bytes_left_ == 0 ? 0 : size_of(without_added_returns(bytes, head_bytes), order);
        kept_ = without_added_returns(bytes, size);
        if (is_whole(size)) return kept_;
        for (const Prices& prices : {many_printed_lines, many_recorded_lines}) {
            prices_ = prices;
            trials_left_ = max_trials;
            for (std::size_t budget = 1; budget <= max_budget; ++budget) {
                kept_.clear();
                wants_budget_ = false;
                if (search(bytes.substr(0, WEFT_MAX_PACKET_BYTES + max_text_bytes), budget, 0)) return kept_;
                if (!wants_budget_) break;
            }
        }
        return std::nullopt;
    }

private:
    // A packet's own bytes may look like the start of a printed line, and its strings may hold whole lines.
    struct Prices {
        std::size_t taking_out, own_letter, own_line;
    };
    static constexpr Prices many_printed_lines{0, 1, 3}, many_recorded_lines{1, 0, 0};
    static constexpr std::size_t min_line_bytes = 3, max_text_bytes = 16 << 10, max_lines = 256, max_budget = 16;
    // Few enough that a checksum of 30 bits will not be met by chance.
    static constexpr std::size_t max_trials = 40'000;

    static bool is_text(char c) { return (c >= ' ' && c <= '~') || c == '\r' || c == '\t' || c == '\x1b'; }

    // The first line of text that starts before `limit`, with its line feed. It is empty if there is none.
    static std::string_view first_line(std::string_view bytes, std::size_t limit, bool may_be_short) {
        for (std::size_t start = 0, at = 0; start < limit && at < bytes.size(); ++at) {
            if (bytes[at] == '\n' && (at + 1 - start >= min_line_bytes || (may_be_short && start == 0)))
                return bytes.substr(start, at + 1 - start);
            if (!is_text(bytes[at])) start = at + 1;
        }
        return {};
    }

    bool is_spent() const { return trials_left_ == 0 || bytes_left_ == 0; }
    void charge(std::size_t bytes) { bytes_left_ -= std::min(bytes_left_, bytes); }

    bool can_pay(std::size_t price, std::size_t budget) {
        wants_budget_ |= price > budget;
        return price <= budget;
    }

    // Whether `kept_` and a choice of `rest` make a whole packet, which is then left in `kept_`. `lines` are out so
    // far.
    bool search(std::string_view rest, std::size_t budget, std::size_t lines) {
        for (bool follows_printed_line = lines != 0;; follows_printed_line = false) {
            const std::size_t start = kept_.size();
            const std::size_t size = start < head_bytes ? head_bytes : size_of(kept_, order_);
            if (size == 0 || is_spent() || start + rest.size() < size) return false;
            if (start >= size) {
                --trials_left_;
                return is_whole(size);
            }

            const std::string_view line = first_line(rest, size - start, follows_printed_line);
            const std::size_t first = line.empty() ? size - start : static_cast<std::size_t>(line.data() - rest.data());
            const std::size_t end = first + line.size();
            charge(end + head_bytes);
            for (std::size_t own = 0; own < line.size() && lines < max_lines; ++own) {
                const std::size_t price = prices_.taking_out + own * prices_.own_letter;
                if (!can_pay(price, budget) || is_spent()) break;
                kept_.append(rest.substr(0, first + own));
                if (search(rest.substr(end), budget - price, lines + 1)) return true;
                kept_.resize(start);
            }
            if (!line.empty()) {
                if (!can_pay(prices_.own_line, budget)) return false;
                budget -= prices_.own_line;
            }
            kept_.append(rest.substr(0, end));
            rest.remove_prefix(end);
        }
    }

    bool is_whole(std::size_t size) {
        charge(size);
        const Packet packet = read_packet(kept_, order_);
        return packet.state == State::whole && packet.seal >= WEFT_SEAL_QUEUED;
    }

    ByteOrder order_ = ByteOrder::little;
    Prices prices_{};
    std::string kept_;
    bool wants_budget_ = false;
    std::size_t trials_left_ = 0;  // for one packet, at one set of prices
    std::size_t bytes_left_;       // of all work on a capture
};

}  // namespace

Packets find_packets(std::string_view capture) {
    Packets packets;
    Mender mender{capture.size()};
    MagicSearch search{capture, WEFT_PACKET_MAGIC};
    std::size_t from = 0, damaged = 0;
    while (const std::optional<MagicSearch::Match> match = search.next(from)) {
        const std::string_view rest = capture.substr(match->offset);
        Packet packet = read_packet(rest, match->order);
        from = match->offset + 1;
        // Text within a head pushes zeros to where the seal was.
        if (packet.state != State::whole || packet.seal == WEFT_SEAL_NONE) {
            if (std::optional<std::string> mended = mender.mend(rest, match->order))
                packet = read_packet(packets.mended.emplace_back(std::move(*mended)), match->order);
        }
        // A fault has struck while the head was written, and the oldest packet was already given up.
        if (packet.state == State::whole && packet.seal == WEFT_SEAL_NONE) continue;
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

}  // namespace weft::import
