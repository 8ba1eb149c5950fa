// The correction of one clock under which no message arrives before it leaves.
#pragma once

#include <weft/schema.hpp>

#include <optional>
#include <vector>

namespace weft::analysis {

// A lower or an upper bound on the correction that the clock needs when it reads `at_ns`.
struct Bound {
    Int128 at_ns = 0, gain_ns = 0;
};

struct ClockFit {
    Int128 gain_at(Int128 ns) const;

    Range times;           // of the bounds. Outside them the gain does not change
    Int128 offset_ns = 0;  // the correction at times.low
    double drift = 0;
    // How far any line that meets all bounds lies from this one. None if the bounds are all lower or all upper ones, or
    // if no line meets them.
    std::optional<Int128> accuracy_ns;
    bool meets_bounds = true;
};

// There must be a bound. With bounds on one side only, it moves the clock no more than they demand.
ClockFit fit_clock(const std::vector<Bound>& lower, const std::vector<Bound>& upper, bool may_drift);

}  // namespace weft::analysis
