#include "reader/select/field_route.hpp"

#include <algorithm>

namespace weft::reader {
namespace {

using detail::Node;

bool starts_with_name(std::span<const FieldPath::Step> steps, std::string_view name) {
    const std::string* first = steps.empty() ? nullptr : std::get_if<std::string>(steps.data());
    return first != nullptr && *first == name;
}

// How many steps spell this name, which in CTF 2 may hold dots itself; 0 if they do not.
std::size_t steps_for(std::string_view name, std::span<const FieldPath::Step> steps) {
    for (std::size_t count = 1; count <= steps.size(); ++count) {
        const auto* part = std::get_if<std::string>(&steps[count - 1]);
        if (part == nullptr || !name.starts_with(*part)) break;
        if (name.size() == part->size()) return count;
        if (name[part->size()] != '.') break;
        name.remove_prefix(part->size() + 1);
    }
    return 0;
}

}  // namespace

std::optional<FieldRoute> FieldRoute::find(const FieldPath& path, const detail::EventLayout& layout,
                                           const Node* packet_context) {
    const std::span<const FieldPath::Step> steps = path.steps;
    for (const bool is_prefixed : {true, false}) {
        for (const Node* root : {layout.payload, layout.specific_context, layout.common_context, packet_context}) {
            if (root == nullptr) continue;
            const std::string_view prefix = root == layout.payload ? "fields" : "context";
            if (is_prefixed && (steps.size() == 1 || !starts_with_name(steps, prefix))) continue;
            FieldRoute route;
            route.first_ = descend(*root, steps.subspan(is_prefixed ? 1 : 0));
            route.in_packet_ = root == packet_context;
            if (route.first_.node != nullptr) return route;
        }
    }
    return std::nullopt;
}

FieldRoute::Hop FieldRoute::descend(const Node& node, std::span<const FieldPath::Step> steps) {
    const std::span children{node.children, node.type->members.size()};
    Hop hop{&node};
    if (node.kind > FieldKind::array) {
        for (const Node& option : children) {
            hop.next.push_back(descend(option, steps));
            if (hop.next.back().node == nullptr && starts_with_name(steps, *option.name))
                hop.next.back() = descend(option, steps.subspan(1));
        }
    } else if (steps.empty()) {
        return hop;
    } else if (const auto* index = std::get_if<std::uint64_t>(steps.data())) {
        hop.index = *index;
        if (node.kind == FieldKind::array) hop.next.push_back(descend(children[0], steps.subspan(1)));
    } else if (node.kind == FieldKind::structure) {
        for (const Node& member : children) {
            const std::size_t used = steps_for(*member.name, steps);
            if (Hop inner = used != 0 ? descend(member, steps.subspan(used)) : Hop{}; inner.node != nullptr)
                return inner;
        }
    }
    return std::ranges::any_of(hop.next, [](const Hop& next) { return next.node != nullptr; }) ? hop : Hop{};
}

std::optional<FieldView> FieldRoute::follow(const Hop& hop, const detail::Place& place) {
    if (hop.next.empty()) return FieldView{place};
    const std::uint64_t count = place.count();
    if (hop.node->kind == FieldKind::array) {
        if (hop.index >= count) return std::nullopt;
        return follow(hop.next[0], place.element(hop.index).at(hop.next[0].node));
    }
    if (count == 0 || hop.next[count - 1].node == nullptr) return std::nullopt;
    return follow(hop.next[count - 1], place.at(hop.next[count - 1].node));
}

std::vector<const FieldClass*> FieldRoute::types() const {
    std::vector<const FieldClass*> found;
    for (std::vector<const Hop*> open{&first_}; !open.empty();) {
        const Hop& hop = *open.back();
        open.pop_back();
        if (hop.node != nullptr && hop.next.empty()) found.push_back(hop.node->type);
        for (const Hop& next : hop.next) open.push_back(&next);
    }
    return found;
}

}  // namespace weft::reader
