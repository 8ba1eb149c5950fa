// The calls and times of each name of spans, and of each path.
#pragma once

#include <map>

#include "analysis/model/timeline.hpp"
#include "analysis/results/balance.hpp"
#include "analysis/results/durations.hpp"

namespace weft::analysis {

struct SpanTotals {
    SpanName name;
    SpanTimes times;
    std::uint64_t incomplete = 0;
    Durations durations;  // of the calls, not cut to a range
    Balance balance;      // it has no imbalance for kinds that nobody tries to balance
};

struct TreeNode {
    std::string name;
    std::size_t depth = 0;
    SpanTimes times;
    Int128 weight_ns = 0;  // its inclusive time, or that of those below it if they have more
    std::size_t owners = 0;
    std::optional<double> imbalance;
};

// The spans of one timeline.
class SpanAdder {
public:
    void add(const Span& span);

private:
    friend class SpanSums;

    // Of one Span::path_cell. Those of a name are added up only at the end, which spares each span a cache miss.
    struct Cell {
        SpanTimes times;
        Int128 unrepeated_ns = 0;  // the inclusive time that no call of the same name around it has too
        NameId name = 0;
        PathId path = Path::none;
        std::uint32_t name_cell = 0;
        std::optional<TrackId> track;  // none if no span was shown in it
    };
    struct Name {
        std::uint64_t incomplete = 0;
        Durations durations;
    };

    std::vector<Cell> cells_;
    FlatMap<std::uint64_t, Int128> recursive_ns_;  // by the name cell and the recursion of an open call
    std::vector<Name> by_name_;
};

// The spans of any number of timelines, which must outlive it.
class SpanSums {
public:
    // Once the timeline has closed all its spans.
    void add(SpanAdder& adder, const Timeline& timeline);

    // By kind, then the most inclusive time first.
    std::vector<SpanTotals> take_totals();
    // Each node before those below it, and the heaviest first. None if there are too many paths.
    std::optional<std::vector<TreeNode>> tree() const;

private:
    using NameKey = std::pair<SpanKind, std::string_view>;
    struct Name {
        SpanTotals totals;
        std::vector<Share> shares;
    };
    struct Node {
        std::map<NameKey, std::size_t> children;
        std::vector<Share> shares;
    };

    std::vector<TreeNode> subtree(const Node& node, std::size_t depth) const;

    std::map<NameKey, Name> names_;
    std::vector<Node> nodes_ = std::vector<Node>(1);  // the first is above the outermost spans
    bool has_all_paths_ = true;
};

}  // namespace weft::analysis
