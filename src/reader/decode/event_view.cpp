#include <weft/event_view.hpp>

#include <fmt/core.h>

#include <stdexcept>

namespace weft {
namespace {

using detail::Node;

const FieldClass empty_structure;
const std::string no_name;

// A member's own name may hold dots in CTF 2, so the whole path is tried first.
const Node* find_member(const Node* structure, std::string_view path) {
    if (structure == nullptr || structure->kind != FieldKind::structure) return nullptr;
    const std::span members{structure->children, structure->count};
    for (const Node& member : members) {
        if (*member.name == path) return &member;
    }
    for (const Node& member : members) {
        const std::size_t size = member.name->size();
        if (path.size() <= size || path[size] != '.' || !path.starts_with(*member.name)) continue;
        if (const Node* nested = find_member(&member, path.substr(size + 1))) return nested;
    }
    return nullptr;
}

}  // namespace

const Node EventView::absent_root{.type = &empty_structure, .name = &no_name};

detail::FoundField detail::find_field(const EventLayout& layout, const Node* packet_context, std::string_view path) {
    for (const Node* root : {layout.payload, layout.specific_context, layout.common_context}) {
        if (const Node* node = find_member(root, path)) return {node, false};
    }
    return {find_member(packet_context, path), true};
}

std::optional<FieldView> EventView::find(std::string_view name) const {
    return view_of(detail::find_field(*state_.layout, state_.packet->context.node, name));
}

FieldView EventView::operator[](std::string_view name) const {
    const std::optional<FieldView> field = find(name);
    if (!field) throw std::out_of_range{fmt::format("event `{}` has no field `{}`", this->name(), name)};
    return *field;
}

void EventView::refuse_time() const {
    throw std::out_of_range{fmt::format("the time of event `{}` does not fit in 64 bits; use wide_ns()", name())};
}

}  // namespace weft
