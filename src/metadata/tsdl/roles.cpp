#include "metadata/tsdl/roles.hpp"

#include <fmt/core.h>

#include <utility>

#include "schema/query.hpp"
#include "support/suggest.hpp"

namespace weft::metadata {
namespace {

struct SpecialName {
    Scope scope;
    std::string_view name;
    Role role;
};

constexpr SpecialName special_names[] = {
    {Scope::packet_header, "magic", Role::packet_magic},
    {Scope::packet_header, "uuid", Role::metadata_uuid},
    {Scope::packet_header, "stream_id", Role::stream_class_id},
    {Scope::packet_header, "stream_instance_id", Role::stream_id},
    {Scope::packet_context, "packet_size", Role::packet_total_length},
    {Scope::packet_context, "content_size", Role::packet_content_length},
    {Scope::packet_context, "timestamp_begin", Role::timestamp},
    {Scope::packet_context, "timestamp_end", Role::packet_end_timestamp},
    {Scope::packet_context, "events_discarded", Role::discarded_events},
    {Scope::packet_context, "packet_seq_num", Role::packet_sequence_number},
    {Scope::event_header, "id", Role::event_class_id},
    {Scope::event_header, "timestamp", Role::timestamp},
};

std::optional<Role> role_by_name(Scope scope, std::string_view name) {
    for (const SpecialName& special : special_names) {
        if (special.scope == scope && special.name == name) return special.role;
    }
    return std::nullopt;
}

bool is_sixteen_bytes(const FieldClass& type) {
    if (type.extent != Extent::fixed || type.length != sizeof(Uuid) || type.alignment_bits < 8) return false;
    if (type.kind != FieldKind::array) return type.kind == FieldKind::string;
    const FieldClass& element = type.members[0].type;
    return is_integer(element) && element.length == 8 && element.alignment_bits == 8;
}

void remove_times(FieldClass& type) {
    for (Member& member : type.members) remove_times(member.type);
    std::exchange(type.roles, {}).visit([&](Role role) {
        if (!is_time(role)) type.roles.add(role);
    });
}

}  // namespace

TsdlRoles::TsdlRoles(DraftTrace& trace, Diagnostics& diagnostics)
    : schema_(trace.shape), lost_a_clock_(trace.lost_a_clock), diagnostics_(diagnostics) {
    for (std::size_t i = 0; i < schema_.clocks.size(); ++i) clocks_.emplace(schema_.clocks[i].id, i);
}

void TsdlRoles::assign(Scope scope, const Draft& draft, FieldClass& root, StreamClass& stream) {
    for (std::size_t i = 0; i < root.members.size(); ++i)
        assign_field(scope, true, draft.members()[i], root.members[i], stream);
}

// If only some of its time fields counted, every event might get the time of its packet.
void TsdlRoles::end_headers(StreamClass& stream) const {
    if (!has_unknown_clock_) return;
    stream.clock.reset();
    for (std::optional<FieldClass>* root : {&stream.packet_context, &stream.event_header}) {
        if (*root) remove_times(**root);
    }
}

void TsdlRoles::assign_field(Scope scope, bool in_root, const DraftMember& declared, Member& member,
                             StreamClass& stream) {
    const Draft& draft = *declared.type;
    const std::string& name = member.name;
    FieldClass& type = member.type;
    for (std::size_t i = 0; i < type.members.size(); ++i) {
        assign_field(scope, false, draft.members()[i], type.members[i], stream);
    }

    // An event header's names count at any depth, because the compact and extended forms are options of a variant.
    std::optional<Role> role = in_root || scope == Scope::event_header ? role_by_name(scope, name) : std::nullopt;
    if (role && !fits(*role, declared, type)) return;
    if (role == Role::metadata_uuid) {
        type = {.kind = FieldKind::blob, .roles = *role, .length = sizeof(Uuid), .alignment_bits = 8};
        return;
    }
    if (!is_integer(type) || type.length > 64) return;
    if (role && declared.name != name) diagnostics_.form().escaped_special_name = true;
    if (!role && !draft.clock_name.empty() && scope != Scope::packet_header) {
        role = scope == Scope::packet_context && name.ends_with("_end") ? Role::packet_end_timestamp : Role::timestamp;
    }
    if (role && is_time(*role)) {
        // A context or payload may advance the stream's clock, but comes too late to give it one.
        const bool may_choose = scope <= Scope::event_header;
        const std::optional<std::size_t> before = stream.clock;
        const bool adopted = adopt_clock(declared, stream);
        if (!may_choose) stream.clock = before;
        if (!adopted || !stream.clock) return;
    }
    if (role) type.roles.add(*role);
}

// Whether a field with a special name has a type that lets it mean what the name says.
bool TsdlRoles::fits(Role role, const DraftMember& declared, const FieldClass& type) {
    if (declared.namesake) {
        throw Error{declared.position, fmt::format("either of two fields may be the special `{}`", declared.name),
                    "rename one of them"};
    }
    const bool is_uuid = role == Role::metadata_uuid, is_magic = role == Role::packet_magic;
    if (is_uuid ? is_sixteen_bytes(type) : is_integer(type) && (is_magic ? type.length == 32 : type.length <= 64)) {
        if (type.kind == FieldKind::signed_integer)
            diagnostics_.violation(declared.position, fmt::format("`{}` is signed", declared.name),
                                   "declare it unsigned");
        return true;
    }
    // A structure or variant may bear the name of the special field inside it.
    if (find_field(type, [&](const FieldClass& part) { return part.roles.has(role); }) == nullptr) {
        const char* const due = is_uuid    ? "an array of 16 bytes"
                                : is_magic ? "an unsigned integer of 32 bits"
                                           : "an unsigned integer of at most 64 bits";
        diagnostics_.violation(declared.position,
                               fmt::format("`{}` is not {}, so it is read as an ordinary field", declared.name, due));
    }
    return false;
}

// Makes the clock of a time field the stream's, unless the stream has another.
bool TsdlRoles::adopt_clock(const DraftMember& field, StreamClass& stream) {
    const Draft& draft = *field.type;
    if (draft.clock_name.empty()) {
        if (stream.clock) return true;
        if (lost_a_clock_) return false;
        // Section 8: without a clock block, timestamps count nanoseconds.
        if (schema_.clocks.empty()) schema_.clocks.push_back({.id = "default", .identity = {.name = "default"}});
        if (schema_.clocks.size() == 1) stream.clock = 0;
        if (!stream.clock)
            diagnostics_.warning(field.position,
                                 "this time is mapped to none of the clocks, so it is not used as a time",
                                 "add `map = clock.NAME.value`");
        return stream.clock.has_value();
    }
    const auto clock = clocks_.find(draft.clock_name);
    if (clock == clocks_.end()) {
        Suggestion suggestion{draft.clock_name};
        for (const ClockClass& known : schema_.clocks) suggestion.offer(known.id);
        diagnostics_.violation(
            draft.position,
            fmt::format("the clock `{}` is not declared, so this field gives no time", draft.clock_name),
            suggestion.hint());
        has_unknown_clock_ = true;
        return false;
    }
    if (!stream.clock) stream.clock = clock->second;
    return stream.clock == clock->second;
}

}  // namespace weft::metadata
