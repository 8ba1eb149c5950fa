#include "reader/catalog/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/suggest.hpp"

namespace weft::reader {

std::span<const Lane> Catalog::lanes_of(std::size_t stream_index) const {
    const auto found = std::equal_range(lanes.begin(), lanes.end(), Lane{.stream_index = stream_index},
                                        [](const Lane& a, const Lane& b) { return a.stream_index < b.stream_index; });
    return {found.first, found.second};
}

std::optional<FieldHandle> Catalog::find_field(std::string_view name) const {
    std::vector<detail::FoundField> by_class(event_class_count);
    bool any = false;
    visit_event_classes([&](const StreamPlan& stream, const detail::EventLayout& layout) {
        by_class[layout.index] = detail::find_field(layout, stream.packet_context.root(Scope::packet_context), name);
        any = any || by_class[layout.index].node != nullptr;
    });
    return any ? std::optional{FieldHandle{std::move(by_class)}} : std::nullopt;
}

FieldHandle Catalog::field(std::string_view name) const {
    if (std::optional<FieldHandle> handle = find_field(name)) return std::move(*handle);
    Suggestion suggestion{name};
    visit_event_classes([&](const StreamPlan& stream, const detail::EventLayout& layout) {
        for (const Node* root : {layout.payload, layout.specific_context, layout.common_context,
                                 stream.packet_context.root(Scope::packet_context)}) {
            for (std::size_t i = 0; root != nullptr && i < root->count; ++i) suggestion.offer(*root->children[i].name);
        }
    });
    throw std::out_of_range{with_hint(fmt::format("no event has a field `{}`", name), suggestion.hint())};
}

}  // namespace weft::reader
