// What a strand has done between two times.
#pragma once

#include "analysis/causes/call_graph.hpp"

namespace weft::analysis {

// The first position from `low` to `high` of which `holds` is true, given that it is of `high`. The answer is nearly
// always close to that end, and the other calls are not in the cache.
template <class Holds>
std::uint32_t search_back(const CallGraph& graph, std::uint32_t low, std::uint32_t high, const Holds& holds) {
    for (std::uint32_t step = 1; low < high; step *= 2) {
        const std::uint32_t probe = high - std::min(step, high - low);
        if (!holds(graph.at(probe))) {
            low = probe + 1;
            break;
        }
        high = probe;
    }
    while (low < high) {
        const std::uint32_t middle = low + (high - low) / 2;
        if (holds(graph.at(middle))) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return high;
}

// From a time to the entry into a call. The waits before that call must be known.
struct Stretch {
    Stretch(const CallGraph& graph, const Call& to, Ns since_ns)
        : times{std::min(since_ns, to.entry_ns), to.entry_ns},
          strand(to.strand),
          first(search_back(graph, graph.strands[strand].begin, to.position,
                            [&](const Call& call) { return call.exit_ns > times.begin; })),
          last(to.position),
          waits{to.waited_before_ns, to.waited_before_ns} {
        if (first == last) return;
        const Call& call = graph.at(first);
        waits.begin = call.waited_before_ns + (call.wait() & Interval{call.entry_ns, times.begin}).length();
    }

    Ns busy_ns() const { return times.length() - waits.length(); }

    Interval times;
    std::uint32_t strand;
    std::uint32_t first, last;  // positions
    Interval waits;             // counted in the strand's time spent waiting
};

// Why one strand has arrived later than another, since they were last in step.
struct Lateness {
    Lateness(const Stretch& late, double waiter_entry_ns, double waiter_busy_ns)
        : excess_ns(static_cast<double>(late.busy_ns()) - waiter_busy_ns), waits(late.waits) {
        const double ns = static_cast<double>(late.times.end) - waiter_entry_ns;
        // What it has waited while the other was still busy has delayed nobody.
        if (excess_ns < 0) waits.begin += static_cast<Ns>(std::min(-excess_ns, static_cast<double>(waits.length())));
        own_share = waits.length() == 0 || ns <= 0 ? 1 : std::clamp(excess_ns / ns, 0.0, 1.0);
        // Noise would otherwise take a little at each link of a long chain, and leave nothing for its cause.
        if (own_share < 0.25 && excess_ns < 0.1 * static_cast<double>(late.busy_ns())) own_share = 0;
        excess_ns = std::min(excess_ns, ns);
    }
    Lateness(const Stretch& late, const Stretch& waiter)
        : Lateness{late, static_cast<double>(waiter.times.end), static_cast<double>(waiter.busy_ns())} {}

    double excess_ns;      // of its work, as far as that has made it late. It may be negative
    double own_share = 1;  // of the blame, which stays with that work
    Interval waits;        // that take the rest
};

// The position of the call before `end` that is waiting at this point of the strand's time spent waiting.
inline std::uint32_t find_wait(const CallGraph& graph, std::uint32_t begin, std::uint32_t end, Ns waited_ns) {
    return search_back(graph, begin + 1, end, [&](const Call& call) { return call.waited_before_ns > waited_ns; }) - 1;
}

}  // namespace weft::analysis
