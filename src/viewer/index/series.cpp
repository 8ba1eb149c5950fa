#include "viewer/index/series.hpp"

namespace weft::viewer {

void Series::add_earlier(Item item) {
    Series* home = this;
    for (unsigned rewinds = 0; rewinds < most_rewinds && item.when.begin < home->tail_.cluster.when.end; ++rewinds) {
        if (!home->rewound_) home->rewound_ = std::make_unique<Series>();
        home = home->rewound_.get();
    }
    item.when.end = std::max(item.when.end, item.when.begin);
    if (item.when.begin < home->tail_.cluster.when.end) return strays_.push_back(item);
    home->append(item);
}

void Series::close_leaf() {
    Node node = tail_;
    tail_.offset = bytes_.end();
    tail_items_ = 0;
    for (std::size_t level = 0;; ++level) {
        if (level > branches_.size()) branches_.emplace_back();
        std::vector<Node>& nodes = level == 0 ? leaves_ : branches_[level - 1];
        if (nodes.size() == nodes.capacity()) nodes.reserve(nodes.size() + nodes.size() / 4 + 2);
        nodes.push_back(node);
        if (nodes.size() % fanout != 0) return;
        node = nodes[nodes.size() - fanout];
        for (auto next = nodes.end() - fanout + 1; next != nodes.end(); ++next) node.cluster.append(next->cluster);
    }
}

std::size_t Series::first_leaf_reaching(Position position) const {
    const auto ends_before = [&](const Node& node) { return node.cluster.when.end < position; };
    return std::ranges::partition_point(leaves_, ends_before) - leaves_.begin();
}

// At least the items on either side of `position`, and the last that holds it. Any number of items may be at one
// position, so the leaves between the first and the last that reach it are left out.
template <typename OnItem>
void Series::visit_around(Position position, const OnItem& on_item) const {
    const std::size_t first = first_leaf_reaching(position), last = first_leaf_reaching(position + 1);
    if (first > 0) visit_leaf(first - 1, on_item);
    visit_leaf(first, on_item);
    for (std::size_t index = std::max(first + 2, last) - 1; index <= std::min(last + 1, whole_leaves()); ++index)
        visit_leaf(index, on_item);
    if (rewound_) rewound_->visit_around(position, on_item);
    for (const Item& item : strays_) on_item(item);
}

std::optional<Item> Series::nearest(Position position, Position reach) const {
    std::optional<Item> found;
    visit_around(position, [&](const Item& item) {
        const Position held = std::clamp(position, item.when.begin, item.when.end);
        const Position distance = std::max(held, position) - std::min(held, position);
        if (distance > reach) return;
        reach = distance;
        found = item;
    });
    return found;
}

std::optional<Item> Series::after(Position position) const {
    std::optional<Item> found;
    visit_around(position, [&](const Item& item) {
        if (item.when.begin > position && (!found || item.when.begin < found->when.begin)) found = item;
    });
    return found;
}

std::optional<Item> Series::before(Position position) const {
    std::optional<Item> found;
    visit_around(position, [&](const Item& item) {
        if (item.when.begin < position && (!found || item.when.begin >= found->when.begin)) found = item;
    });
    return found;
}

}  // namespace weft::viewer
