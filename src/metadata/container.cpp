#include "metadata/container.hpp"

#include <fmt/core.h>

#include <cstring>

namespace weft::metadata {
namespace {

// Offsets in a packet's header.
constexpr std::size_t uuid_at = 4, content_bits_at = 24, total_bits_at = 28, schemes_at = 32, version_at = 35;

constexpr std::size_t usual_header_bytes = 37;
constexpr std::size_t unversioned_header_bytes = 35;  // before CTF 1.8
constexpr std::size_t long_header_bytes = 44;         // CTF2-PMETA-1.0

std::uint32_t read_word(std::string_view packet, std::size_t at, ByteOrder order) {
    std::uint32_t word = 0;
    for (std::size_t i = 0; i < 4; ++i) {
        word = word << 8 | static_cast<std::uint8_t>(packet[at + (order == ByteOrder::big ? i : 3 - i)]);
    }
    return word;
}

struct Packet {
    std::size_t header_bytes = 0, content_bytes = 0, total_bytes = 0;
};

class Unpacker {
public:
    Unpacker(std::string& bytes, Diagnostics& diagnostics)
        : bytes_(bytes), uuid_(bytes.substr(uuid_at, sizeof(Uuid))), diagnostics_(diagnostics) {}

    // Moves the text to the front of the bytes, and returns its size.
    std::size_t unpack() {
        std::size_t text_bytes = 0;
        while (at_ < bytes_.size()) {
            const std::string_view rest = std::string_view{bytes_}.substr(at_);
            const std::optional<Packet> packet = read_header(rest);
            if (!packet) break;
            if (rest.size() < packet->content_bytes) {
                report(Severity::error, "the file ends inside the text of this metadata packet");
            } else if (rest.size() < packet->total_bytes) {
                report(Severity::violation, "the file ends inside the padding of this metadata packet");
            }
            const std::string_view text = rest.substr(0, packet->content_bytes).substr(packet->header_bytes);
            std::memmove(bytes_.data() + text_bytes, text.data(), text.size());
            text_bytes += text.size();
            at_ += packet->total_bytes;
        }
        return text_bytes;
    }

private:
    std::nullopt_t report(Severity severity, std::string message) {
        diagnostics_.report_at_byte(severity, at_, std::move(message));
        return std::nullopt;
    }

    std::size_t header_size(std::string_view packet) {
        const std::string_view version = packet.substr(version_at, 2);
        if (version == std::string_view{"\2\0", 2}) {
            // JSON has no NULs, so one after the version can only be the long header's reserved byte.
            const bool is_long =
                packet.size() >= long_header_bytes && packet[usual_header_bytes] == '\0' &&
                read_word(packet, content_bits_at, *packet_byte_order(packet)) >= long_header_bytes * 8;
            return is_long ? long_header_bytes : usual_header_bytes;
        }
        if (version == "\1\10") return usual_header_bytes;
        const unsigned first = static_cast<unsigned char>(version[0]), second = static_cast<unsigned char>(version[1]);
        if (first >= '\t') {
            report(Severity::violation, "this metadata packet has no version: it is older than CTF 1.8");
            return unversioned_header_bytes;
        }
        report(Severity::violation, fmt::format("this metadata packet has version {}.{}, not 1.8", first, second));
        return usual_header_bytes;
    }

    std::optional<Packet> read_header(std::string_view packet) {
        const std::optional<ByteOrder> order = packet_byte_order(packet);
        if (!order && packet.find_first_not_of('\0') == std::string_view::npos) {
            return report(Severity::violation, "zero bytes follow the last metadata packet");
        }
        if (packet.size() < usual_header_bytes) {
            return report(Severity::error, "the file ends inside the header of this metadata packet");
        }
        if (!order) return report(Severity::error, "no metadata packet starts here; the rest of the file is ignored");
        if (packet.substr(schemes_at, 2) != std::string_view{"\0\0", 2}) {
            return report(Severity::error, "this metadata packet is compressed or encrypted, which Weft cannot read");
        }
        if (packet.substr(uuid_at, sizeof(Uuid)) != uuid_) {
            report(Severity::violation, "this metadata packet has another UUID than the first");
        }
        const std::size_t header_bytes = header_size(packet);
        const std::uint32_t content_bits = read_word(packet, content_bits_at, *order);
        const std::uint32_t total_bits = read_word(packet, total_bits_at, *order);
        if (content_bits % 8 != 0 || total_bits % 8 != 0 || content_bits < header_bytes * 8 ||
            total_bits < content_bits) {
            return report(
                Severity::error,
                fmt::format("this metadata packet has a content size of {} and a packet size of {}; both must "
                            "count bits, in whole bytes, and include the {}-byte header",
                            content_bits, total_bits, header_bytes));
        }
        return Packet{header_bytes, content_bits / 8, total_bits / 8};
    }

    std::string& bytes_;
    std::string uuid_;
    Diagnostics& diagnostics_;
    std::size_t at_ = 0;
};

}  // namespace

std::optional<ByteOrder> packet_byte_order(std::string_view bytes) {
    if (bytes.starts_with("\x57\x1D\xD1\x75")) return ByteOrder::little;
    if (bytes.starts_with("\x75\xD1\x1D\x57")) return ByteOrder::big;
    return std::nullopt;
}

std::string join_packets(std::string bytes, Diagnostics& diagnostics) {
    bytes.resize(Unpacker{bytes, diagnostics}.unpack());
    return bytes;
}

}  // namespace weft::metadata
