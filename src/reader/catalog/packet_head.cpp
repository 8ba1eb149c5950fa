#include "reader/catalog/packet_head.hpp"

#include <fmt/core.h>

#include <cstring>

#include "schema/limits.hpp"

namespace weft::reader {
namespace {

void take_lengths(PacketHead& head) {
    const Registers& roles = head.roles;
    if (!head.has_length()) return;
    const bool has_total = roles.has(Role::packet_total_length);
    const std::uint64_t content =
        roles[roles.has(Role::packet_content_length) ? Role::packet_content_length : Role::packet_total_length];
    head.content_bits = std::min(content, endless_bits);
    head.total_bits =
        has_total ? std::min(roles[Role::packet_total_length], endless_bits) : align(head.content_bits, 7);
    if (head.content_bits < head.head_bits || head.total_bits < head.content_bits || head.total_bits % 8 != 0) {
        head.flaw = PacketHead::bad_lengths;
    }
}

}  // namespace

std::optional<std::uint64_t> PacketHead::start_time() const {
    return stream->has_whole_start_times && roles.has(Role::timestamp) ? std::optional{roles.clock} : std::nullopt;
}

std::optional<std::uint64_t> PacketHead::end_time() const {
    const std::uint64_t end = roles[Role::packet_end_timestamp];
    const bool is_marker = end == low_bits(63) || end == low_bits(64);
    return start_time() && roles.bits(Role::packet_end_timestamp) >= 64 && end >= roles.clock && !is_marker
               ? std::optional{end}
               : std::nullopt;
}

PacketHead HeadReader::read(Window& window, const File& file, std::uint64_t offset, std::uint64_t clock,
                            std::uint64_t useful_end) {
    for (std::size_t needed = 1;;) {
        const std::string_view bytes =
            window.fetch(file, offset, needed, useful_end).substr(0, limits::packet_head_bytes);
        PacketHead head = decode(bytes, clock);
        if (head.flaw != PacketHead::cut || bytes.size() < needed) return head;
        if (head.fault.needed_bits > 8 * limits::packet_head_bytes) {
            head.flaw = PacketHead::undecodable;
            return head;
        }
        needed = std::min(std::max<std::size_t>(2 * bytes.size(), 128), limits::packet_head_bytes);
    }
}

PacketHead HeadReader::decode(std::string_view bytes, std::uint64_t clock) {
    PacketHead head;
    const Input input{{bytes.data(), 0}, bytes.size() * 8};
    const auto run = [&](const Plan& plan, Tape& tape) {
        Decoder decoder{input, tape, slots_.data(), &head.roles};
        const std::uint64_t end = decoder.decode(plan, head.head_bits);
        head.fault = decoder.fault();
        if (end != Decoder::failed) head.head_bits = end;
        if (end == Decoder::failed)
            head.flaw = head.fault.kind == Fault::past_limit ? PacketHead::cut : PacketHead::undecodable;
        return end != Decoder::failed;
    };

    const bool has_header = run(trace_->packet_header(), header_tape_);
    const Registers& roles = head.roles;
    head.wrong_magic = roles.has(Role::packet_magic) && roles[Role::packet_magic] != packet_magic;
    if (!has_header) return head;
    if (const std::optional<std::size_t> byte = trace_->flags_byte(); byte && *byte < head.head_bits / 8)
        head.flags = static_cast<std::uint8_t>(bytes[*byte]);
    const std::optional<Uuid>& uuid = trace_->schema().uuid;
    head.wrong_uuid = uuid && roles.has(Role::metadata_uuid) &&
                      std::memcmp(input.packet.at_bit(roles[Role::metadata_uuid]), uuid->data(), uuid->size()) != 0;

    head.stream = roles.has(Role::stream_class_id) ? trace_->find_stream(roles[Role::stream_class_id])
                                                   : &trace_->default_stream();
    if (head.stream == nullptr) {
        head.flaw = PacketHead::unknown_stream_class;
        return head;
    }
    head.roles.clock = head.stream->has_whole_start_times ? 0 : clock;
    if (run(head.stream->packet_context, context_tape_)) take_lengths(head);
    return head;
}

std::pair<std::string, std::string> explain_flaw(const PacketHead& head, const TracePlan& trace) {
    const Registers& roles = head.roles;
    if (head.wrong_magic) {
        const bool swapped = roles[Role::packet_magic] == __builtin_bswap32(packet_magic);
        return {fmt::format("the magic number is 0x{:08X}, not 0x{:08X}", roles[Role::packet_magic], packet_magic),
                swapped ? "its bytes are reversed, so the metadata declares the wrong byte order" : ""};
    }
    switch (head.flaw) {
        case PacketHead::cut: return {"the file ends inside a packet's header or context", ""};
        case PacketHead::undecodable:
            if (head.fault.kind != Fault::past_limit) return {describe(head.fault), ""};
            return {fmt::format("the packet's header and context are over the limit of {} KiB",
                                limits::packet_head_bytes >> 10),
                    ""};
        case PacketHead::unknown_stream_class:
            return {fmt::format("stream class {} is not in the metadata", roles[Role::stream_class_id]),
                    trace.streams().size() == 1 && trace.schema().version == CtfVersion::ctf1_8
                        ? "`stream_id` names a `stream` block; a CPU or thread number belongs in `stream_instance_id`"
                        : ""};
        default:
            const char* rule = head.total_bits % 8 != 0 ? "the packet is not a whole number of bytes"
                               : head.total_bits < head.content_bits
                                   ? "the content is larger than the packet"
                                   : "the content is smaller than the packet's header and context";
            return {fmt::format("{} (content size {}, packet size {})", rule, head.content_bits, head.total_bits), ""};
    }
}

}  // namespace weft::reader
