// Turns any stream class into one that the printers take and that other readers read right, with the recipes that
// carry its values over. docs/converting.md has what becomes of each kind of field.
#pragma once

#include <weft/schema.hpp>

#include <optional>
#include <string>
#include <vector>

#include "output/ctf/recipe.hpp"

namespace weft::output::ctf {

struct Dialect {
    CtfVersion version = CtfVersion::ctf1_8;
    // Every length and selector is in the same structure as its field, even if that takes a member more.
    bool is_portable = false;
    bool avoids_trace_compass_faults = false;
};

struct LoweredEvent {
    EventClass type;
    Recipe specific_context, payload;
};

struct LoweredStream {
    struct Event {
        LoweredEvent usual;
        // With a length before each string instead of a null after it, since Trace Compass takes the latter for
        // Latin-1.
        std::optional<LoweredEvent> for_non_ascii;
    };

    StreamClass type;  // without its events
    Recipe packet_context, common_context;
    std::size_t header_bytes = 0;  // of an event
    std::size_t packet_header_counts = 0;
    std::vector<Event> events;  // as the original has them
};

// The members that start every packet, in the order in which StreamFile writes them; the counts are the last. Flags lie
// in the padding after a short id of the stream class, as in the writer's packets.
FieldClass packet_header(std::size_t counts, bool has_flags);

// The header of an event is its id, then its time if `has_time`, then whatever counts the recipes put there.
LoweredStream lower(const StreamClass& original, const Dialect& dialect, bool has_time, unsigned id_bytes);

}  // namespace weft::output::ctf
