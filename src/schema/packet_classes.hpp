// Field classes on byte boundaries, and those that describe what <weft/core.h> writes.
#pragma once

#include <weft/schema.hpp>

#include <bit>
#include <string>
#include <vector>

namespace weft {

inline constexpr ByteOrder host_order = std::endian::native == std::endian::little ? ByteOrder::little : ByteOrder::big;

FieldClass number_class(FieldKind kind, std::uint64_t length_bits, ByteOrder order = host_order,
                        std::uint8_t base = 10);
FieldClass string_class();
FieldClass structure_class(std::vector<Member> members);
Member unsigned_member(std::string name, std::uint64_t length_bits, Roles roles = {});

// These two describe a weft_packet, and the `cpu_id` that follows it in every trace. Where the flags are always 0, they
// can count as a part of the stream class's id.
FieldClass core_packet_header(bool has_flags = false);
FieldClass core_packet_context();

FieldClass core_event_header();
FieldClass compact_event_header();

}  // namespace weft
