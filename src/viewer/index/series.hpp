// What happens along one row of the timeline: every item exactly, in a few bytes each, under a tree of summaries. So
// drawing a row costs about as much as it has pixels, at any zoom.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "viewer/index/packing.hpp"

namespace weft::viewer {

// A place on the axis: nanoseconds after the start of the traces or, without a clock, an event's number.
using Position = std::uint64_t;
inline constexpr Position last_position = Position{1} << 63;  // so that sums of two do not wrap

struct Interval {
    Position begin = 0, end = 0;  // both inclusive

    Position length() const { return end - begin; }
    bool overlaps(const Interval& other) const { return begin <= other.end && other.begin <= end; }
    void include(const Interval& other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
    bool operator==(const Interval&) const = default;
};

inline void include(std::optional<Interval>& when, Position position) {
    const Interval point{position, position};
    (when ? *when : when.emplace(point)).include(point);
}

struct Item {
    Interval when;
    std::uint32_t value = 0;
};

// Boyer and Moore's, with weights: a value that has over half of the weight leads, in whatever groups it was counted.
struct Vote {
    std::uint32_t value = 0;
    float lead = 0;

    // Without a branch, since names follow each other in any order.
    void add(const Vote& other) {
        const auto is_against = static_cast<std::uint32_t>(value != other.value);
        const float sum = lead + std::bit_cast<float>(std::bit_cast<std::uint32_t>(other.lead) ^ is_against << 31);
        const std::uint32_t is_overtaken = 0 - static_cast<std::uint32_t>(sum <= 0);
        value ^= (value ^ other.value) & is_overtaken;
        lead = std::abs(sum);
    }
};

// One item, or several in a row.
struct Cluster {
    Interval when;
    float busy = 0;  // the sum of their lengths
    Vote vote;       // by length; items that have none count as 1

    static Cluster of(const Item& item) {
        const auto length = static_cast<float>(static_cast<std::int64_t>(item.when.length()));
        return {item.when, length, {item.value, std::max(length, 1.0F)}};
    }
    void append(const Cluster& later) {
        when.end = later.when.end;
        busy += later.busy;
        vote.add(later.vote);
    }
};

class Series {
public:
    // Items are expected in order, and not to overlap. Where time goes back, they go into up to this many further
    // series. One that fits none of those goes into a list that every query reads whole.
    static constexpr unsigned most_rewinds = 32;

    [[gnu::always_inline]] void add(const Item& item) {
        if (item.when.begin < tail_.cluster.when.end) [[unlikely]]
            return add_earlier(item);
        append(item);
    }
    // What add() will touch.
    [[gnu::always_inline]] void prefetch() const {
        const char* const start = reinterpret_cast<const char*>(this);
        __builtin_prefetch(start, 1);
        __builtin_prefetch(start + 64, 1);
        __builtin_prefetch(start + 128, 1);
    }
    bool empty() const { return bytes_.end() == 0; }

    // Calls `on_item` for each item that overlaps `range`, except that items which together are no longer than `grain`
    // may go to `on_cluster` as one. With a grain of none, that is never called.
    template <typename OnItem, typename OnCluster>
    void visit(Interval range, std::optional<Position> grain, const OnItem& on_item, const OnCluster& on_cluster) const;

    // The item that holds `position`, the later of two that meet there; else the nearest within `reach`.
    std::optional<Item> nearest(Position position, Position reach) const;
    // The first item that begins after `position`, or the last that begins before it.
    std::optional<Item> after(Position position) const;
    std::optional<Item> before(Position position) const;

private:
    static constexpr std::size_t leaf_items = 16, fanout_bits = 3, fanout = 1 << fanout_bits;

    struct Node {
        Cluster cluster;
        std::uint32_t offset = 0;  // of its first item
    };

    [[gnu::always_inline]] void append(const Item& item) {
        Cluster& cluster = tail_.cluster;
        if (tail_items_ == 0) cluster = {{item.when.begin, item.when.begin}};
        bytes_.append({item.when.begin - cluster.when.end, item.when.length(), item.value});
        cluster.append(Cluster::of(item));
        if (++tail_items_ == leaf_items) close_leaf();
    }
    [[gnu::noinline]] void add_earlier(Item item);
    [[gnu::noinline]] void close_leaf();

    // The tail counts as the leaf after the last whole one.
    std::size_t whole_leaves() const { return leaves_.size(); }
    const std::vector<Node>& nodes(std::size_t level) const { return level == 0 ? leaves_ : branches_[level - 1]; }
    const Node& leaf(std::size_t index) const { return index < whole_leaves() ? leaves_[index] : tail_; }
    std::size_t first_leaf_reaching(Position position) const;

    template <typename OnItem>
    void visit_leaf(std::size_t index, const OnItem& on_item) const {
        const Node& node = leaf(index);
        std::uint32_t offset = node.offset;
        Position end = node.cluster.when.begin;
        for (std::size_t left = &node == &tail_ ? tail_items_ : leaf_items; left > 0; --left) {
            const Triple packed = bytes_.read(offset);
            const Position begin = end + packed.first;
            end = begin + packed.second;
            on_item(Item{{begin, end}, packed.third});
        }
    }
    template <typename OnItem>
    void visit_around(Position position, const OnItem& on_item) const;

    Node tail_;  // its end is that of the last item, even while it has none
    std::uint32_t tail_items_ = 0;
    PackedTriples bytes_;
    // Only whole nodes. Level 0 is the leaves, and the others are in `branches_`.
    std::vector<Node> leaves_;
    std::vector<std::vector<Node>> branches_;
    std::unique_ptr<Series> rewound_;
    std::vector<Item> strays_;
};

template <typename OnItem, typename OnCluster>
void Series::visit(Interval range, std::optional<Position> grain, const OnItem& on_item,
                   const OnCluster& on_cluster) const {
    const std::size_t whole = whole_leaves();
    const auto fits = [&](std::size_t level, std::size_t index) {
        const std::size_t shift = level * fanout_bits;
        if (level > branches_.size() || index >> shift << shift != index || index >> shift >= nodes(level).size())
            return false;
        const Interval when = nodes(level)[index >> shift].cluster.when;
        return when.length() <= *grain && when.begin >= range.begin && when.end <= range.end;
    };
    for (std::size_t index = first_leaf_reaching(range.begin);
         index <= whole && leaf(index).cluster.when.begin <= range.end;) {
        if (grain && fits(0, index)) {
            std::size_t level = 0;
            while (fits(level + 1, index)) ++level;
            on_cluster(nodes(level)[index >> level * fanout_bits].cluster);
            index += std::size_t{1} << level * fanout_bits;
        } else {
            visit_leaf(index++, [&](const Item& item) {
                if (item.when.overlaps(range)) on_item(item);
            });
        }
    }
    if (rewound_) rewound_->visit(range, grain, on_item, on_cluster);
    for (const Item& item : strays_) {
        if (item.when.overlaps(range)) on_item(item);
    }
}

}  // namespace weft::viewer
