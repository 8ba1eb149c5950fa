// The schema of what the writer records. docs/layout.md shows it byte by byte.
#pragma once

#include <weft/core.h>
#include <weft/types.h>
#include <weft/schema.hpp>

#include <cstddef>
#include <string_view>

#include "writer/settings.hpp"

namespace weft::writer {

// How every packet starts. The caller's own context follows at `fixed_head_bytes`.
struct PacketHead {
    weft_packet packet;
    std::uint32_t cpu_id;
    std::int32_t pid;
    std::int32_t rank;
};
inline constexpr std::size_t fixed_head_bytes = offsetof(PacketHead, rank) + sizeof(PacketHead::rank);

// Of a process, and of a trace. Ids have 16 bits, and the recording path keeps them plus 1.
inline constexpr std::size_t max_classes = 65'535;

bool is_standard_context_name(std::string_view name);

// A trace without event classes. Its environment has the caller's entries, and defaults for those that it leaves out.
Schema trace_schema(const Uuid& uuid, const Layout& layout, std::vector<EnvironmentEntry> environment);

// The most that the fields of such an event may take, if the reader is to be sure to decode it. Async-signal-safe.
std::uint64_t max_payload_bytes(const weft_event& event) noexcept;

// Checks a description, and throws Failure if it is wrong. The id is left 0.
EventClass event_class(const weft_event& event);

}  // namespace weft::writer
