// What both parsers produce: classes as they were declared. Named types are shared rather than expanded, and
// references to fields are still names. assemble() turns a draft into a schema.
#pragma once

#include <weft/schema.hpp>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "metadata/diagnostics.hpp"

namespace weft::metadata {

struct Draft;
using DraftPtr = std::shared_ptr<const Draft>;

// The length or selector that a field names.
struct Reference {
    Position position = nowhere;
    std::optional<Scope> origin;    // without one, the path starts in an enclosing structure
    std::vector<std::string> path;  // names as they were declared
    std::size_t levels_up = 0;      // CTF 2: which enclosing structure
    // TSDL: the structure that had the first name when the type was written. Only compared, never followed.
    const Draft* written_in = nullptr;
    mutable bool resolved = false;  // by at least one use of the type

    std::string text() const;
};

struct DraftMember {
    std::string name;  // as declared
    DraftPtr type;
    std::vector<Range> selector_ranges;  // CTF 2 only: TSDL takes them from the selector's labels
    Position position = nowhere;
};

struct Draft {
    FieldClass shape;  // all but members, location and slot; its alignment is the least that was asked for
    Position position = nowhere;
    std::shared_ptr<const Reference> reference;

    // TSDL only.
    bool native_byte_order = false;
    bool is_character = false;
    std::string clock_name;

    const std::vector<DraftMember>& members() const { return members_; }
    // Refuses a second member of the same name, and nesting past the limit.
    void add(DraftMember member);
    // An option or element that has no name.
    void add_nameless(DraftMember member);
    std::optional<std::size_t> find(const std::string& name) const;

private:
    std::vector<DraftMember> members_;
    std::shared_ptr<std::unordered_map<std::string, std::size_t>> index_;  // once there are many members
    std::size_t depth_ = 1;
};

struct DraftStream {
    Position position = nowhere;
    std::uint64_t id = 0;
    std::optional<std::size_t> clock;  // CTF 2 only: TSDL takes it from the fields
    DraftPtr packet_context, event_header, common_context;
};

struct DraftEvent {
    Position position = nowhere;
    EventClass shape;  // all but its fields
    std::optional<std::uint64_t> stream_id;
    DraftPtr specific_context, payload;
};

struct DraftTrace {
    Schema shape;  // all but the packet header and the streams
    ByteOrder native_byte_order = ByteOrder::little;
    DraftPtr packet_header;
    std::vector<DraftStream> streams;
    std::vector<DraftEvent> events;
    bool lost_a_stream = false;  // to an error, so that its events are expected to have no home
    // TSDL: references that named nothing where they were written. Some use of their type has to resolve them.
    std::vector<std::shared_ptr<const Reference>> open_references;

    // Refuses one past the limit.
    void add_stream(DraftStream stream);
};

// Refuses what is not a power of two, or is past the limit.
std::uint64_t checked_alignment(std::uint64_t bits, Position position);
std::uint64_t checked_number_length(std::uint64_t bits, Position position);

// Spreads whole seconds of a signed offset in cycles over the clock's two offset fields.
void set_offset(ClockClass& clock, Int128 seconds, Int128 cycles, Position position);

}  // namespace weft::metadata
