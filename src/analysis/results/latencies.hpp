// How long flows and wake-ups take; and for them and for some kinds of span, when the slowest were.
#pragma once

#include <map>

#include "analysis/model/threads.hpp"
#include "analysis/results/durations.hpp"

namespace weft::analysis {

struct WorstCase {
    std::uint64_t ns = 0;
    Int128 begin_ns = 0;
    std::string on;  // a thread or a CPU
};

struct FlowTotals {
    std::string name;
    Durations durations;
    std::string_view kind = "message";  // or `wake-up`, or another FlowKind
    std::uint64_t bytes = 0;
    // Those that arrive before they leave. Then the clocks differ, and so no duration holds.
    std::uint64_t early = 0;
    std::vector<WorstCase> worst;

    std::uint64_t count() const { return durations.count() + early; }
};

// The slowest few. Of equal ones, it keeps the first that it is given.
class WorstCases {
public:
    // `place` is a ThreadId or a TrackId.
    void add(std::uint64_t ns, Int128 begin_ns, std::uint32_t place) {
        if (ns >= threshold_ns_) [[unlikely]]
            insert(ns, begin_ns, place);
    }
    // The slowest first.
    std::vector<WorstCase> list(const std::function<std::string(std::uint32_t)>& name_of) const;

private:
    struct Case {
        std::uint64_t ns = 0;
        Int128 begin_ns = 0;
        std::uint32_t place = 0;
    };

    void insert(std::uint64_t ns, Int128 begin_ns, std::uint32_t place);

    std::uint64_t threshold_ns_ = 0;
    std::vector<Case> cases_;
};

class FlowAdder {
public:
    void add(const Flow& flow);
    void add(const ThreadState& state) {
        if (!state.wakeup_ns) return;
        wakeups_.totals.durations.add(*state.wakeup_ns);
        wakeups_.worst.add(*state.wakeup_ns, state.times.low, state.thread);
    }

    // Wake-ups first, and then by kind and name.
    std::vector<FlowTotals> totals(Threads& threads) const;

private:
    struct Sums {
        FlowTotals totals;
        WorstCases worst;
    };

    Sums wakeups_;
    FlatMap<std::uint64_t, Sums> flows_;  // by kind and name
};

}  // namespace weft::analysis
