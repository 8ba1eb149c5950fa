// Questions that several layers ask of a schema.
#pragma once

#include <weft/schema.hpp>

#include <algorithm>
#include <string_view>

namespace weft {

inline bool is_integer(const FieldClass& type) {
    return type.kind == FieldKind::unsigned_integer || type.kind == FieldKind::signed_integer;
}

// Whether the field is one run of bits with a byte order.
inline bool is_fixed_number(const FieldClass& type) {
    return type.kind <= FieldKind::floating_point && type.extent == Extent::fixed;
}

// The smallest range that holds both.
inline std::optional<Range> hull(std::optional<Range> a, std::optional<Range> b) {
    return a && b ? Range{std::min(a->low, b->low), std::max(a->high, b->high)} : a ? a : b;
}

// The bytes of one code unit.
inline unsigned unit_bytes(Encoding encoding) {
    return encoding == Encoding::utf8 ? 1 : encoding <= Encoding::utf16be ? 2 : 4;
}

// The first field, at or below `type`, for which `test` holds.
template <typename Test>
const FieldClass* find_field(const FieldClass& type, const Test& test) {
    if (test(type)) return &type;
    for (const Member& member : type.members) {
        if (const FieldClass* found = find_field(member.type, test)) return found;
    }
    return nullptr;
}

inline const FieldClass* find_role(const std::optional<FieldClass>& root, Role role) {
    return root ? find_field(*root, [role](const FieldClass& type) { return type.roles.has(role); }) : nullptr;
}

// Whether a field of a scope takes its length or selector from that same scope.
inline bool refers_within(const std::optional<FieldClass>& root, Scope scope) {
    return root && find_field(*root, [scope](const FieldClass& type) {
                       return type.location && type.location->origin == scope;
                   }) != nullptr;
}

// A packet's lengths, times and counters, which are for the reader and not for users. An array of such is too.
inline bool is_bookkeeping(const FieldClass& type) {
    return type.kind == FieldKind::array ? is_bookkeeping(type.members[0].type) : !type.roles.empty();
}

// Null if the environment has no such entry, or it holds the other of Int128 and std::string.
template <typename Value>
const Value* find_environment(const Schema& schema, std::string_view name) {
    const auto entry = std::ranges::find(schema.environment, name, &EnvironmentEntry::name);
    return entry == schema.environment.end() ? nullptr : std::get_if<Value>(&entry->value);
}

inline std::string_view tracer_name(const Schema& schema) {
    const auto* name = find_environment<std::string>(schema, "tracer_name");
    return name != nullptr ? *name : std::string_view{};
}

// Whether two classes decode alike and show alike.
inline bool same_class(const FieldClass& a, const FieldClass& b) {
    const auto scalars = [](const FieldClass& type) {
        return std::tuple{type.kind,
                          type.extent,
                          type.byte_order,
                          type.reversed_bits,
                          type.encoding,
                          type.roles,
                          type.length,
                          type.alignment_bits,
                          type.display_base,
                          type.mappings == nullptr,
                          type.numbered == nullptr,
                          type.location == nullptr};
    };
    if (scalars(a) != scalars(b)) return false;
    if (a.mappings != b.mappings && *a.mappings != *b.mappings) return false;
    if (a.numbered != b.numbered && !same_class(a.numbered->number, b.numbered->number)) return false;
    if (a.location && (a.location->origin != b.location->origin || a.location->path != b.location->path)) return false;
    return std::ranges::equal(a.members, b.members, [](const Member& x, const Member& y) {
        return x.name == y.name && x.selector_ranges == y.selector_ranges && same_class(x.type, y.type);
    });
}

inline bool same_class(const std::optional<FieldClass>& a, const std::optional<FieldClass>& b) {
    return a && b ? same_class(*a, *b) : a.has_value() == b.has_value();
}

inline bool same_class(const EventClass& a, const EventClass& b) {
    return a.id == b.id && a.name == b.name && same_class(a.specific_context, b.specific_context) &&
           same_class(a.payload, b.payload);
}

// The same, apart from their ids and events.
inline bool same_layout(const StreamClass& a, const StreamClass& b) {
    return a.clock == b.clock && same_class(a.packet_context, b.packet_context) &&
           same_class(a.event_header, b.event_header) && same_class(a.common_context, b.common_context);
}

}  // namespace weft
