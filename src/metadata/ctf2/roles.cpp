#include "metadata/ctf2/roles.hpp"

#include <fmt/core.h>

#include <utility>

#include "schema/ctf2_names.hpp"
#include "schema/query.hpp"

namespace weft::metadata {
namespace {

bool decides_layout(Role role) {
    return role == Role::stream_class_id || role == Role::event_class_id || role == Role::packet_total_length ||
           role == Role::packet_content_length;
}

bool belongs_in(Role role, Scope scope) {
    switch (role) {
        case Role::packet_magic:
        case Role::metadata_uuid:
        case Role::stream_class_id:
        case Role::stream_id: return scope == Scope::packet_header;
        case Role::timestamp: return scope == Scope::packet_context || scope == Scope::event_header;
        case Role::event_class_id: return scope == Scope::event_header;
        default: return scope == Scope::packet_context;
    }
}

std::string about_role(Role role, std::string_view what) {
    return fmt::format("the role `{}` {}", ctf2_role_names[static_cast<std::size_t>(role)], what);
}

// Always false.
bool refuse_role(Role role, std::string_view why, bool is_error, Position position, Diagnostics& diagnostics) {
    const Error error{position, about_role(role, why)};
    if (is_error) throw Error{error};
    diagnostics.ignore(error);
    return false;
}

}  // namespace

bool admit_role(Role role, const FieldClass& type, Position position, Diagnostics& diagnostics) {
    const auto refuse = [&](std::string_view why) {
        return refuse_role(role, why, decides_layout(role), position, diagnostics);
    };
    if (role == Role::metadata_uuid)
        return (type.kind == FieldKind::blob && type.length == sizeof(Uuid)) || refuse("needs a BLOB of 16 bytes");
    if (!is_integer(type) || type.length > 64) return refuse("needs an unsigned integer of at most 64 bits");
    if (role == Role::packet_magic && type.length != 32) return refuse("needs 32 bits");
    if (type.kind == FieldKind::signed_integer)
        diagnostics.violation(position, about_role(role, "is on a signed integer"), "declare it unsigned");
    return true;
}

void settle_roles(Scope scope, const Draft& draft, FieldClass& root, const Schema& schema, const StreamClass& stream,
                  Diagnostics& diagnostics) {
    for (std::size_t i = 0; i < root.members.size(); ++i)
        settle_roles(scope, *draft.members()[i].type, root.members[i].type, schema, stream, diagnostics);

    const auto is_in_place = [&](Role role) {
        const auto refuse = [&](std::string_view why, bool is_error = false) {
            return refuse_role(role, why, is_error, draft.position, diagnostics);
        };
        // An event's own fields are decoded when its class and its packet are known.
        if (!belongs_in(role, scope))
            return refuse("belongs in another scope", decides_layout(role) && scope < Scope::specific_context);
        if (is_time(role) && !stream.clock) return refuse("needs a stream class with a default clock class");
        if (role == Role::packet_magic && &root != &schema.packet_header->members[0].type)
            return refuse("belongs on the packet header's first member");
        if (role == Role::metadata_uuid && !schema.uuid)
            diagnostics.violation(draft.position, "packets hold a UUID, but the preamble has none");
        return true;
    };
    std::exchange(root.roles, {}).visit([&](Role role) {
        if (is_in_place(role)) root.roles.add(role);
    });
}

}  // namespace weft::metadata
