// Finds single items of an index.
#pragma once

#include "viewer/index/index.hpp"

namespace weft::viewer {

// The span that holds a position or is nearest to it, be it still open.
std::optional<Item> span_near(const Index& index, const Row& row, Position position, Position reach);
// The depth of the innermost span at a position, or -1.
int depth_at(const Index& index, const Lane& lane, Position position);

template <typename OnItem>
void visit_items(const Series& series, Interval range, const OnItem& on_item) {
    series.visit(range, std::nullopt, on_item, [](const Cluster& /*cluster*/) {});
}

// In their order. All but the last have no length.
std::vector<Item> items_beginning_at(const Series& series, Position position);

// An item, and how many of those before it in its row begin at the same time.
struct Picked {
    Item item;
    std::size_t nth = 0;
};

std::optional<Picked> pick(const Series& series, Position begin, std::size_t nth);
// Of several that are alike, the last.
std::optional<Picked> pick(const Series& series, const std::optional<Item>& item);
std::optional<Picked> pick_after(const Series& series, Position begin, std::size_t nth);
std::optional<Picked> pick_before(const Series& series, Position begin, std::size_t nth);

}  // namespace weft::viewer
