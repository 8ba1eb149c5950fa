// The calls and times of each name of spans.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/durations.hpp"
#include "analysis/spans.hpp"

namespace weft::analysis {

// Only complete spans count as calls. A recursive call's time is inclusive time only once.
struct SpanTimes {
    std::uint64_t calls = 0;
    Int128 inclusive_ns = 0, exclusive_ns = 0;
};

struct OwnerTimes {
    std::string owner;  // a rank, or else a stream, thread or CPU
    SpanTimes times;
};

struct SpanTotals {
    SpanName name;
    SpanTimes times;
    std::uint64_t incomplete = 0;
    Durations durations;
    std::vector<OwnerTimes> by_owner;  // the most inclusive time first
    // How far the first of those is above the mean, as a share of it. The mean is over all owners that have any span of
    // this kind. None if that is only one, and for kinds that nobody tries to balance.
    std::optional<double> imbalance;
};

// The spans of any number of finders.
class SpanSums {
public:
    // By kind, then the most inclusive time first.
    std::vector<SpanTotals> take_totals();

private:
    friend class SpanAdder;

    struct Share {
        std::string_view owner, track;  // into its kind's
        SpanTimes times;
    };
    struct Name {
        SpanTotals totals;
        std::vector<Share> shares;
    };
    struct Kind {
        std::map<std::string, Name> names;
        std::set<std::string> owners, tracks;
    };

    std::array<Kind, span_kind_count> kinds_;
};

class SpanAdder final : public SpanObserver {
public:
    void opened(const Span& /*span*/, const EventView& /*event*/) override {}
    void closed(const Span& span, const EventView* event) override;

    // Once the finder has closed all its spans.
    void add_to(SpanSums& sums, const SpanFinder& finder) const;

private:
    struct Cell {
        std::optional<NameId> name;  // none if no span was opened in it
        TrackId track = 0;
        SpanTimes times;
    };
    struct Name {
        std::uint64_t incomplete = 0;
        Durations durations;
    };

    std::vector<Cell> cells_;
    FlatMap<std::uint64_t, Int128> recursive_ns_;  // by the cell and the recursion of an open call
    std::vector<Name> by_name_;
};

}  // namespace weft::analysis
