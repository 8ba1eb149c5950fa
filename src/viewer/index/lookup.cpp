#include "viewer/index/lookup.hpp"

namespace weft::viewer {

std::optional<Item> span_near(const Index& index, const Row& row, Position position, Position reach) {
    if (row.open && row.open->when.begin <= position && position <= index.now)
        return Item{{row.open->when.begin, index.now}, row.open->value};
    return row.closed.nearest(position, reach);
}

int depth_at(const Index& index, const Lane& lane, Position position) {
    const auto holds = [&](const Row& row) { return span_near(index, row, position, 0).has_value(); };
    return static_cast<int>(std::ranges::find_if_not(lane.rows, holds) - lane.rows.begin()) - 1;
}

std::vector<Item> items_beginning_at(const Series& series, Position position) {
    std::vector<Item> items;
    visit_items(series, {position, position}, [&](const Item& item) {
        if (item.when.begin == position) items.push_back(item);
    });
    return items;
}

std::optional<Picked> pick(const Series& series, Position begin, std::size_t nth) {
    const std::vector<Item> items = items_beginning_at(series, begin);
    return nth < items.size() ? std::optional{Picked{items[nth], nth}} : std::nullopt;
}

std::optional<Picked> pick(const Series& series, const std::optional<Item>& item) {
    if (!item) return std::nullopt;
    const std::vector<Item> items = items_beginning_at(series, item->when.begin);
    for (std::size_t nth = items.size(); nth-- > 0;) {
        if (items[nth].when == item->when && items[nth].value == item->value) return Picked{*item, nth};
    }
    return Picked{*item, items.size()};  // it is still open
}

std::optional<Picked> pick_after(const Series& series, Position begin, std::size_t nth) {
    if (const std::optional<Picked> twin = pick(series, begin, nth + 1)) return twin;
    const std::optional<Item> next = series.after(begin);
    return next ? pick(series, next->when.begin, 0) : std::nullopt;
}

std::optional<Picked> pick_before(const Series& series, Position begin, std::size_t nth) {
    return nth > 0 ? pick(series, begin, nth - 1) : pick(series, series.before(begin));
}

}  // namespace weft::viewer
