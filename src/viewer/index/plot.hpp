// Every value of one counter, under summaries that let a column of pixels find its least and most quickly.
#pragma once

#include "viewer/index/series.hpp"

namespace weft::viewer {

class Plot {
public:
    struct Value {
        Interval when;
        long double value = 0;  // it holds any 64-bit integer
    };
    struct Extent {
        void include(const Extent& other) { *this = {std::min(least, other.least), std::max(most, other.most)}; }
        bool empty() const { return least > most; }

        double least = HUGE_VAL, most = -HUGE_VAL;
    };

    // One that begins before the last has ended is cut to begin there.
    void add(Value value);

    const Extent& extent() const { return all_; }
    // Of the values that hold at some time from the range's begin until just before its end.
    Extent extent(Interval range) const;
    // The later of two that meet there.
    std::optional<Value> at(Position position) const;

private:
    static constexpr std::size_t block_values = 128;

    std::vector<Value> values_;
    std::vector<Extent> blocks_;
    Extent all_;
};

}  // namespace weft::viewer
