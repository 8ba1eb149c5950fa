#include "analysis/clocks/clock_fit.hpp"

#include <algorithm>
#include <cmath>

namespace weft::analysis {
namespace {

// Twice the most by which NTP slews a clock, and ten times the error of poor quartz.
constexpr double most_drift = 1e-3;
constexpr int halvings = 64;

struct Point {
    double at = 0, gain = 0;
};

// Only the bounds on the upper convex hull can touch a line from below. Upper bounds come in with their sign changed.
std::vector<Point> hull_of(const std::vector<Bound>& bounds, const Bound& origin, double sign) {
    std::vector<Point> points, hull;
    points.reserve(bounds.size());
    for (const auto& [at_ns, gain_ns] : bounds)
        points.push_back(
            {static_cast<double>(at_ns - origin.at_ns), sign * static_cast<double>(gain_ns - origin.gain_ns)});
    std::ranges::sort(points, {}, [](const Point& point) { return std::pair{point.at, point.gain}; });
    for (const Point& next : points) {
        for (; hull.size() >= 2; hull.pop_back()) {
            const Point &a = hull[hull.size() - 2], &b = hull.back();
            if ((b.gain - a.gain) * (next.at - a.at) > (next.gain - a.gain) * (b.at - a.at)) break;
        }
        hull.push_back(next);
    }
    return hull;
}

// For each drift, the offsets of the lines that meet all bounds. It is open at a drift if there is such a line.
struct Corridor {
    static double highest(const std::vector<Point>& hull, double slope) {
        double offset = -HUGE_VAL;
        for (const auto& [at, gain] : hull) offset = std::max(offset, gain - slope * at);
        return offset;
    }
    double least_offset(double drift) const { return highest(lower, drift); }
    double most_offset(double drift) const { return -highest(upper, -drift); }
    // Concave in the drift, so a ternary search finds its maximum.
    double width(double drift) const { return most_offset(drift) - least_offset(drift); }

    double widest_drift(double limit) const {
        double low = -limit, high = limit;
        for (int i = 0; i < 2 * halvings; ++i) {
            const double third = (high - low) / 3;
            width(low + third) < width(high - third) ? low += third : high -= third;
        }
        return low;
    }
    double last_open_drift(double open, double limit) const {
        if (width(limit) >= 0) return limit;
        for (int i = 0; i < halvings; ++i) {
            const double middle = (open + limit) / 2;
            (width(middle) >= 0 ? open : limit) = middle;
        }
        return open;
    }

    std::vector<Point> lower, upper;
};

}  // namespace

Int128 ClockFit::gain_at(Int128 ns) const {
    return offset_ns + static_cast<Int128>(
                           std::floor(drift * static_cast<double>(std::clamp(ns, times.low, times.high) - times.low)));
}

ClockFit fit_clock(const std::vector<Bound>& lower, const std::vector<Bound>& upper, bool may_drift) {
    const Bound& any = lower.empty() ? upper.front() : lower.front();
    ClockFit fit{{any.at_ns, any.at_ns}};
    if (lower.empty() || upper.empty()) {
        for (const Bound& bound : lower) fit.offset_ns = std::max(fit.offset_ns, bound.gain_ns);
        for (const Bound& bound : upper) fit.offset_ns = std::min(fit.offset_ns, bound.gain_ns);
        return fit;
    }
    for (const std::vector<Bound>* bounds : {&lower, &upper}) {
        for (const Bound& bound : *bounds)
            fit.times = {std::min(fit.times.low, bound.at_ns), std::max(fit.times.high, bound.at_ns)};
    }
    const Bound origin{fit.times.low, any.gain_ns};
    const Corridor corridor{hull_of(lower, origin, 1), hull_of(upper, origin, -1)};
    const double widest = corridor.widest_drift(most_drift);
    const bool is_open = corridor.width(widest) >= 0;
    const double least = corridor.last_open_drift(widest, -most_drift),
                 most = corridor.last_open_drift(widest, most_drift);
    // If a constant offset meets the bounds with room to spare, there is no evidence of drift.
    if (may_drift && corridor.width(0) < 2) fit.drift = is_open ? (least + most) / 2 : widest;
    const double offset = (corridor.least_offset(fit.drift) + corridor.most_offset(fit.drift)) / 2;
    fit.offset_ns = origin.gain_ns + static_cast<Int128>(std::round(offset));
    fit.meets_bounds = corridor.width(fit.drift) >= 0;
    if (!is_open || !fit.meets_bounds) return fit;

    // The lines that lie furthest off at either end are the steepest ones.
    double error = 0;
    for (const double drift : {least, most}) {
        for (const double other : {corridor.least_offset(drift), corridor.most_offset(drift)}) {
            for (const double at : {0.0, static_cast<double>(fit.times.high - fit.times.low)})
                error = std::max(error, std::abs(other - offset + (drift - fit.drift) * at));
        }
    }
    fit.accuracy_ns = static_cast<Int128>(std::ceil(error)) + 1;
    return fit;
}

}  // namespace weft::analysis
