// What has changed between two runs of a program.
#pragma once

#include "analysis/results/totals.hpp"

namespace weft::analysis {

struct Comparison {
    struct Run {
        Int128 run_ns = 0;
        std::size_t ranks = 0;  // 0 unless both are MPI jobs
        std::uint64_t messages = 0, bytes = 0;
        std::optional<double> parallel_efficiency;
        bool lacks_events = false;
    };
    // In a job, the mean of all ranks. Otherwise a call path's own time, as the mean of the threads that run it.
    struct Change {
        Int128 ns() const { return after_ns - before_ns; }

        std::string place;
        bool is_waiting = false;
        Int128 before_ns = 0, after_ns = 0;
    };

    Run before, after;
    std::vector<Change> changes;  // the largest first, in either direction
};

// Throws std::invalid_argument if either has no times, or has several MPI jobs.
Comparison compare(const Totals& before, const Totals& after);

}  // namespace weft::analysis
