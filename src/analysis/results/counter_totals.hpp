// The least, mean and most of each counter, and its course in a few steps.
#pragma once

#include "analysis/model/model.hpp"
#include "reader/pass.hpp"

namespace weft::analysis {

struct CounterTotals {
    std::string name, owner;
    long double least = 0, most = 0;
    double mean = 0;        // over time
    Int128 most_at_ns = 0;  // the first time
    // Its means over equal steps of time; none where it has no value.
    Int128 begin_ns = 0, step_ns = 1;
    std::vector<std::optional<double>> course;
};

class CounterAdder {
public:
    void add(const Counter& counter, long double value, Range times);
    void append_to(std::vector<CounterTotals>& all) const;

private:
    static constexpr std::size_t most_steps = 32;

    struct Step {
        double area = 0, ns = 0;
    };
    struct Sums {
        CounterTotals totals;
        unsigned step_bits = 0;  // steps are joined in pairs whenever they run out
        long double last = 0;
        std::vector<Step> steps;  // empty until it has a value
    };

    std::vector<Sums> by_number_;
};

// Those of the pass's selection, from a reading of their own if the rules make any.
std::vector<CounterTotals> add_up_counters(reader::Pass& pass);

// By name, and then so that `rank 9` comes before `rank 10`.
void sort_counters(std::vector<CounterTotals>& all);

}  // namespace weft::analysis
