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

// An error in a type. If no class uses the type, it is reported as a mere violation.
struct Flaw {
    Error error;
    mutable bool is_used = false;
};

// An alignment under a misspelt property name. It is an error only if applying it would move a field.
struct DoubtedAlignment {
    std::uint64_t bits = 1;
    Error error;
};

// The length or selector that a field names.
struct Reference {
    Position position = nowhere;
    std::optional<Scope> origin;    // without one, the path starts in an enclosing structure
    std::vector<std::string> path;  // names as they were declared
    std::size_t levels_up = 0;      // CTF 2: which enclosing structure
    // TSDL: the structure in which path[0] was found where the type was declared. The pointer is only compared.
    const Draft* written_in = nullptr;
    // TSDL: what is wrong with the reference where the type is declared. It is resolved again at each use of the type.
    std::shared_ptr<const Flaw> flaw;

    std::string text() const;
};

struct DraftMember {
    std::string name;  // as declared
    DraftPtr type;
    std::vector<Range> selector_ranges;  // CTF 2 only: TSDL takes them from the selector's labels
    Position position = nowhere;

    // Draft::add() sets these where several members have one name.
    std::size_t occurrence = 1;           // of this name, from 1
    std::size_t occurrences = 1;          // in the first of them: how many there are
    std::optional<std::size_t> namesake;  // in the first of them: the index of the second
};

struct Draft {
    FieldClass shape;  // all but members, location and slot; its alignment is the least that was asked for
    Position position = nowhere;
    std::shared_ptr<const Reference> reference;
    std::shared_ptr<const Flaw> flaw;  // with one, the rest is only a placeholder
    std::shared_ptr<const DoubtedAlignment> doubted_alignment;
    bool native_byte_order = false;  // it gives none of its own

    // TSDL only.
    bool is_character = false;
    std::string clock_name;

    const std::vector<DraftMember>& members() const { return members_; }
    // Refuses nesting past the limit. A second member of the same name is a violation.
    void add(DraftMember member, Diagnostics& diagnostics);
    // An option or element that has no name.
    void add_nameless(DraftMember member);
    // The first member of that name.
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
    std::optional<ByteOrder> native_byte_order;
    DraftPtr packet_header;
    std::vector<DraftStream> streams;
    std::vector<DraftEvent> events;
    bool lost_a_stream = false;      // a stream class had an error, so events without one need no message
    bool lost_a_clock = false;       // a clock had an error, so no timestamp may fall back on another
    bool has_partial_bytes = false;  // some number is not whole bytes, so a field may start inside a byte
    std::vector<std::shared_ptr<const Flaw>> flaws;
    std::unordered_map<std::string, std::size_t> environment_indexes;

    // Throws if there are too many stream classes.
    void add_stream(DraftStream stream);
    // Of two entries with one name, the later one stays.
    void set_environment(const std::string& name, std::variant<Int128, std::string> value);
    // Throws the error if it is fatal.
    std::shared_ptr<const Flaw> add_flaw(Error error);
};

inline bool is_time(Role role) { return role == Role::timestamp || role == Role::packet_end_timestamp; }

// Refuses what is not a power of two, or is past the limit.
std::uint64_t checked_alignment(std::uint64_t bits, Position position);
std::uint64_t checked_number_length(std::uint64_t bits, Position position);

// Spreads whole seconds of a signed offset in cycles over the clock's two offset fields.
void set_offset(ClockClass& clock, Int128 seconds, Int128 cycles, Position position);

}  // namespace weft::metadata
