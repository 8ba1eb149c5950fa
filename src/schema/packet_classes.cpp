#include "schema/packet_classes.hpp"

#include <weft/core.h>

namespace weft {

FieldClass number_class(FieldKind kind, std::uint64_t length_bits, ByteOrder order, std::uint8_t base) {
    return {.kind = kind, .byte_order = order, .display_base = base, .length = length_bits, .alignment_bits = 8};
}

FieldClass string_class() {
    return {.kind = FieldKind::string, .extent = Extent::self_delimiting, .alignment_bits = 8};
}

FieldClass structure_class(std::vector<Member> members) {
    return {.kind = FieldKind::structure, .alignment_bits = 8, .members = std::move(members)};
}

Member unsigned_member(std::string name, std::uint64_t length_bits, Roles roles) {
    Member member{std::move(name), number_class(FieldKind::unsigned_integer, length_bits)};
    member.type.roles = roles;
    return member;
}

FieldClass core_packet_header(bool has_flags) {
    const FieldClass uuid{.kind = FieldKind::blob, .roles = Role::metadata_uuid, .length = 16, .alignment_bits = 8};
    FieldClass header = structure_class({unsigned_member("magic", 32, Role::packet_magic),
                                         {"uuid", uuid},
                                         unsigned_member("stream_id", has_flags ? 16 : 32, Role::stream_class_id),
                                         unsigned_member("stream_instance_id", 64, Role::stream_id)});
    if (has_flags) header.members.back().type.alignment_bits = header.alignment_bits = 32;
    return header;
}

FieldClass core_packet_context() {
    return structure_class({unsigned_member("timestamp_begin", 64, Role::timestamp),
                            unsigned_member("timestamp_end", 64, Role::packet_end_timestamp),
                            unsigned_member("content_size", 64, Role::packet_content_length),
                            unsigned_member("packet_size", 64, Role::packet_total_length),
                            unsigned_member("packet_seq_num", 64, Role::packet_sequence_number),
                            unsigned_member("events_discarded", 64, Role::discarded_events),
                            unsigned_member("cpu_id", 32)});
}

FieldClass core_event_header() {
    return structure_class(
        {unsigned_member("id", 16, Role::event_class_id), unsigned_member("timestamp", 64, Role::timestamp)});
}

// Trace Compass and Babeltrace 1.5 know this shape by LTTng's names.
FieldClass compact_event_header() {
    const std::vector<Range> short_ids{{0, WEFT_COMPACT_ESCAPE - 1}},
        escape{{WEFT_COMPACT_ESCAPE, WEFT_COMPACT_ESCAPE}};
    Member id = unsigned_member("id", 8, Role::event_class_id);
    id.type.mappings =
        std::make_shared<std::vector<Mapping>>(std::vector<Mapping>{{"compact", short_ids}, {"extended", escape}});
    Member time = unsigned_member("timestamp", WEFT_COMPACT_TIME_BITS, Role::timestamp);
    time.type.alignment_bits = 1;  // Babeltrace 1.5 aborts on an odd width that is aligned to bytes
    FieldClass rest{.kind = FieldKind::variant,
                    .location = std::make_shared<FieldLocation>(FieldLocation{Scope::event_header, {"id"}}),
                    .members = {{"compact", structure_class({std::move(time)}), short_ids},
                                {"extended", core_event_header(), escape}}};
    return structure_class({std::move(id), {"v", std::move(rest)}});
}

}  // namespace weft
