// The calls and times of each name of spans, and of each path.
#pragma once

#include <map>

#include "analysis/model/timeline.hpp"
#include "analysis/results/balance.hpp"
#include "analysis/results/latencies.hpp"

namespace weft::analysis {

struct SpanTotals {
    SpanName name;
    SpanTimes times;
    std::uint64_t incomplete = 0;
    Durations durations;  // of the calls, not cut to a range
    Balance balance;      // it has no imbalance for kinds that nobody tries to balance
    std::vector<WorstCase> worst;
    std::map<std::uint16_t, std::uint64_t> errors;  // by Linux's number
};

// The time in its spans and in those inside them, up to those of another component.
struct ComponentTotals {
    std::string name;
    Int128 ns = 0;
    Balance balance;
};

struct TreeNode {
    std::string name;
    std::size_t depth = 0;
    SpanTimes times;
    Int128 weight_ns = 0;  // its inclusive time, or that of those below it if they have more
    std::size_t owners = 0;
    std::optional<double> imbalance;
    bool is_frame = false;  // it has no calls, and only the times of the samples and the spans below it
    std::optional<Extent> extent;
};

// The spans of one timeline.
class SpanAdder {
public:
    void add(const Span& span);
    void add(const Sample& sample) {
        if (sample.path != sample.outer_path && sample.path != Path::none)
            sampled_ns_[pair_key(sample.track, sample.path)] += sample.cpu_ns;
    }

    // Gives the name, the track and the times of each place in which spans have had a time.
    template <typename Visit>
    void visit(const Visit& visit) const {
        for (std::size_t number = 0; number < cells_.size(); ++number) {
            if (const Cell& cell = cells_[number]; cell.sums != none)
                visit(cell.name, cell.track, sums_[cell.sums].times);
        }
    }

private:
    friend class SpanSums;

    static constexpr std::uint32_t none = ~std::uint32_t{0};

    // Of one Span::path_cell. Those of a name are added up only at the end, which spares each span a cache miss.
    struct Cell {
        NameId name = 0;
        PathId path = Path::none;
        std::uint32_t name_cell = 0;
        TrackId track = none;       // none if no span was shown in it
        std::uint32_t sums = none;  // an index; none while no span of it has had a time
    };
    struct Sums {
        SpanTimes times;
        Int128 unrepeated_ns = 0;  // the inclusive time that no call of the same name around it has too
    };
    struct Name {
        std::uint64_t incomplete = 0;
        Durations durations;
        WorstCases worst;
    };

    Sums& sums_of(Cell& cell);

    ChunkedVector<Cell> cells_;
    ChunkedVector<Sums> sums_;
    FlatMap<std::uint64_t, Int128> recursive_ns_;  // by the name cell and the recursion of an open call
    std::vector<Name> by_name_;
    FlatMap<std::uint64_t, std::uint64_t> errors_;     // by name and number
    FlatMap<std::uint64_t, std::int64_t> sampled_ns_;  // by track and path
};

// The spans of any number of timelines and their adders, which must outlive it.
class SpanSums {
public:
    // Once the timeline has closed all its spans.
    void add(SpanAdder& adder, const Timeline& timeline);

    // By kind, then the most inclusive time first.
    std::vector<SpanTotals> take_totals(bool lists_owners);
    // Each node before those below it, and the heaviest first. None if there are too many paths.
    std::optional<std::vector<TreeNode>> tree() const;
    // The most time on one owner first.
    std::vector<ComponentTotals> components(bool lists_owners) const;

private:
    using NameKey = std::pair<SpanKind, std::string_view>;
    struct Name {
        SpanTotals totals;
        std::vector<Share> shares;
    };
    struct Node {
        std::map<NameKey, std::size_t> children;
        std::vector<Share> shares;
        Int128 sampled_ns = 0;  // of a span: in the frames below it, and in no span below those
    };

    void add_frames(const SpanAdder& adder, const Timeline& timeline, const std::vector<std::size_t>& nodes);
    void add_components(const SpanAdder& adder, const Timeline& timeline);
    std::vector<TreeNode> subtree(const Node& node, std::size_t depth) const;

    std::map<NameKey, Name> names_;
    std::map<std::string_view, std::vector<Share>> components_;
    ChunkedVector<SpanTimes> name_times_;             // on one track each
    std::vector<Node> nodes_ = std::vector<Node>(1);  // the first is above the outermost spans
    bool has_all_paths_ = true;
};

}  // namespace weft::analysis
