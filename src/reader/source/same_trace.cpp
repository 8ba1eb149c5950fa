#include "reader/source/same_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "schema/query.hpp"
#include "schema/uuid.hpp"

namespace weft::reader {

std::string identity_of(const Schema& schema) {
    const Identity& identity = schema.identity;
    if (!identity.uid.empty()) return fmt::format("{}\n{}\n{}", identity.uid, identity.name_space, identity.name);
    return schema.uuid ? format_uuid(*schema.uuid) : "";
}

bool extends(const Schema& whole, const Schema& part) {
    // LTTng samples the clock's offset again when it is told to regenerate its metadata.
    if (whole.clocks != part.clocks && !tracer_name(whole).starts_with("lttng")) return false;
    const auto* whole_host = find_environment<std::string>(whole, "hostname");
    const auto* part_host = find_environment<std::string>(part, "hostname");
    if (whole_host != nullptr && part_host != nullptr && *whole_host != *part_host) return false;

    std::unordered_map<std::uint64_t, const StreamClass*> streams;
    for (const StreamClass& stream : whole.streams) streams.emplace(stream.id, &stream);
    return same_class(whole.packet_header, part.packet_header) &&
           std::ranges::all_of(part.streams, [&](const StreamClass& stream) {
               const StreamClass* other = streams[stream.id];
               if (other == nullptr || !same_layout(*other, stream)) return false;
               std::unordered_map<std::uint64_t, const EventClass*> events;
               for (const EventClass& event : other->events) events.emplace(event.id, &event);
               return std::ranges::all_of(stream.events, [&](const EventClass& event) {
                   return events[event.id] != nullptr && same_class(*events[event.id], event);
               });
           });
}

}  // namespace weft::reader
