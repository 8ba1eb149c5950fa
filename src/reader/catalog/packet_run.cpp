#include "reader/catalog/packet_run.hpp"

#include "schema/query.hpp"

namespace weft::reader {
namespace {

std::optional<std::uint64_t> value_of(const PacketHead& head, Role role) {
    return head.roles.has(role) ? std::optional{head.roles[role]} : std::nullopt;
}

// A LEB128 counter has as many bits as its value needs, and does not wrap there.
std::uint8_t counter_bits(const PacketHead& head, Role role) {
    const unsigned bits = head.roles.bits(role);
    const FieldClass* field =
        bits != 0 && bits % 7 == 0 ? find_role(head.stream->stream_class->packet_context, role) : nullptr;
    return static_cast<std::uint8_t>(field != nullptr && field->extent == Extent::self_delimiting ? 64 : bits);
}

}  // namespace

Stamp stamp_of(const PacketHead& head, std::uint64_t offset_bytes) {
    return {offset_bytes,
            head.start_time(),
            head.end_time(),
            value_of(head, Role::packet_sequence_number),
            value_of(head, Role::discarded_events),
            counter_bits(head, Role::packet_sequence_number),
            counter_bits(head, Role::discarded_events),
            head.flags};
}

PacketRun run_of(const File& file, const PacketHead& head, std::uint64_t offset_bytes, std::uint64_t end_bytes) {
    const Stamp stamp = stamp_of(head, offset_bytes);
    PacketRun run{&file, head.stream, value_of(head, Role::stream_id), stamp, stamp, end_bytes};
    run.is_ordinary = head.flaw == PacketHead::none && head.content_bits > head.head_bits &&
                      head.roles.has(Role::packet_total_length) && head.head_bytes() <= usual_head_bytes;
    return run;
}

}  // namespace weft::reader
