#pragma once

#include <weft/schema.hpp>

#include <algorithm>
#include <vector>

namespace weft::reader {

// Finds the ranges that hold a value: by binary search, and then a walk over those that overlap.
class RangeIndex {
public:
    void add(Range range, std::uint32_t owner) { entries_.push_back({range, range.high, owner}); }

    // Due after the last add().
    void finish() {
        std::ranges::sort(entries_, {}, [](const Entry& entry) { return entry.range.low; });
        for (std::size_t i = 1; i < entries_.size(); ++i)
            entries_[i].reach = std::max(entries_[i].reach, entries_[i - 1].reach);
    }

    // An owner with overlapping ranges of its own is visited for each.
    template <typename Visit>
    void visit_owners(Int128 value, const Visit& visit) const {
        auto entry =
            std::ranges::partition_point(entries_, [value](const Entry& other) { return other.range.low <= value; });
        while (entry != entries_.begin() && (--entry)->reach >= value) {
            if (entry->range.high >= value) visit(entry->owner);
        }
    }

private:
    struct Entry {
        Range range;
        Int128 reach;  // the highest value of this range and all before it
        std::uint32_t owner;
    };
    std::vector<Entry> entries_;
};

}  // namespace weft::reader
