#include "inspect/describe.hpp"

#include <fmt/format.h>

#include <vector>

#include "schema/query.hpp"
#include "support/time_text.hpp"

namespace weft::inspect {

std::string size_text(std::uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    const auto power = (std::bit_width(bytes) - 1) / 10;
    return fmt::format("{:.1f} {}iB", static_cast<double>(bytes) / static_cast<double>(std::uint64_t{1} << 10 * power),
                       " KMGTPE"[power]);
}

std::string type_text(const FieldClass& type) {
    const std::string located = type.location ? fmt::to_string(fmt::join(type.location->path, ".")) : "";
    const std::string extent = type.extent == Extent::self_delimiting
                                   ? ""
                                   : fmt::format("[{}]", type.location ? located : fmt::to_string(type.length));
    const std::string bits = type.extent == Extent::fixed ? fmt::to_string(type.length) : "var";
    std::vector<std::string> members;
    for (const Member& member : type.members)
        members.push_back((member.name.empty() ? "" : member.name + ": ") + type_text(member.type));
    switch (type.kind) {
        case FieldKind::unsigned_integer: return (type.mappings ? "enum u" : "u") + bits;
        case FieldKind::signed_integer: return (type.mappings ? "enum i" : "i") + bits;
        case FieldKind::boolean: return "bool";
        case FieldKind::bit_array: return (type.mappings ? "flags" : "bits") + bits;
        case FieldKind::floating_point: return "f" + bits;
        case FieldKind::string: return "string" + extent;
        case FieldKind::blob: return "blob" + extent;
        case FieldKind::structure: return members.empty() ? "{ }" : fmt::format("{{ {} }}", fmt::join(members, ", "));
        case FieldKind::array: return members[0] + extent;
        case FieldKind::optional: return fmt::format("optional<{}> {}", located, members[0]);
        default: return fmt::format("variant<{}> {{ {} }}", located, fmt::join(members, " | "));
    }
}

std::string value_text(const FieldView& field) {
    constexpr std::size_t longest = 60;
    const FieldClass& type = field.type();
    if (type.kind == FieldKind::boolean) return field.as<bool>() ? "true" : "false";
    if (type.kind == FieldKind::floating_point) return fmt::to_string(field.as<double>());
    if (type.kind == FieldKind::blob) return count_of(field.bytes().size(), "byte");
    if (type.kind == FieldKind::string) {
        const auto text = field.as<std::string>();
        return fmt::format("\"{}\"{}", text.substr(0, longest), text.size() > longest ? "..." : "");
    }
    const bool in_hexadecimal = type.kind == FieldKind::bit_array || type.roles.has(Role::packet_magic) ||
                                (type.display_base == 16 && type.kind == FieldKind::unsigned_integer);
    const std::string number = in_hexadecimal ? "0x" + field.digits(16) : field.digits();
    const std::vector<std::string_view> labels = field.labels();
    return labels.empty() ? number : fmt::format("{} ({})", number, fmt::join(labels, ", "));
}

}  // namespace weft::inspect
