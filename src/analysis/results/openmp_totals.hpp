// How well the threads of OpenMP are used.
#pragma once

#include <map>

#include "analysis/results/job_totals.hpp"

namespace weft::analysis {

// Each time is the mean of the processes that run it.
struct ParallelRegionTotals {
    std::string place;
    std::uint64_t runs = 0;
    std::size_t threads = 0;  // the most of any process
    Int128 ns = 0;
    Int128 idle_ns = 0;  // of the mean thread, which is what sharing the work evenly would save its process
};

// Of the time outside MPI of all threads that the processes have in their largest teams. The first is the product of
// the others.
struct OpenMpEfficiency {
    double overall = 1;
    double serial = 1;   // what is left when the others idle beside the first thread, outside parallel regions
    double balance = 1;  // what is left of that by waits at barriers and for tasks
};

struct OpenMpTotals {
    std::vector<ParallelRegionTotals> regions;  // the most idle time first
    std::optional<OpenMpEfficiency> efficiency;
};

class OpenMpAdder {
public:
    void add(const Span& span, const Timeline& timeline);

    std::vector<IdleThreads> idle_threads(std::uint32_t origin, const Timeline& timeline) const;
    // `length_ns` is the time of a process that is no rank of the jobs.
    OpenMpTotals totals(const Timeline& timeline, const std::vector<JobTotals>& jobs, Int128 length_ns) const;

private:
    struct Sums {
        std::uint64_t runs = 0;
        Int128 ns = 0, idle_ns = 0;
    };
    struct Team {
        Sums first;  // of the thread with the most time, which is the one that starts the others
        Sums all;
        std::size_t threads = 0;
    };
    // An origin, a rank or -1, and a process id.
    using Process = std::tuple<std::uint32_t, std::int64_t, std::int64_t>;

    std::map<Process, std::map<PathId, Team>> teams(const Timeline& timeline) const;

    FlatMap<std::uint64_t, Sums> sums_;  // by track and by the path of an outermost parallel region
};

}  // namespace weft::analysis
