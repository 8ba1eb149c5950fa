// How well the threads of OpenMP are used.
#pragma once

#include <map>
#include <set>

#include "analysis/results/job_totals.hpp"

namespace weft::analysis {

// Each time is the mean of the processes that run it.
struct ParallelRegionTotals {
    std::string place;
    std::uint64_t runs = 0;
    std::size_t threads = 0;  // the most of any process
    Int128 ns = 0;
    Int128 idle_ns = 0;      // of the mean thread, which is what sharing the work evenly would save its process
    bool is_nested = false;  // then several of its teams may run at once, and that is no saving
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
    // `length_ns` is the time of a process that is no rank of the jobs. Those that lack events or threads are left out.
    OpenMpTotals totals(const Timeline& timeline, const std::vector<JobTotals>& jobs, Int128 length_ns) const;

private:
    // An origin, a rank or -1, and a process id.
    using ProcessKey = std::tuple<std::uint32_t, std::int64_t, std::int64_t>;

    // Each thread of a team adds its share of the mean, so that teams of any size add up.
    struct Region {
        double runs = 0, ns = 0, idle_ns = 0;
        std::size_t threads = 0;
        std::set<PathId> paths;  // on each thread, below the spans that it is in
        Int128 last_end_ns = 0;
    };
    struct Process {
        std::map<std::pair<NameId, FrameId>, Region> regions;
        std::set<TrackId> tracks;
        double parallel_ns = 0;           // of the first thread
        double used_ns = 0, idle_ns = 0;  // of all threads, in parallel regions
    };
    // A wait or an MPI call, until the region around it closes. Neighbours are added up.
    struct Inner {
        std::uint32_t depth = 0;
        Int128 idle_ns = 0, mpi_ns = 0;
        std::optional<Int128> idle_since_ns;  // of a wait that has no end
    };
    struct TrackState {
        Process* process = nullptr;
        std::vector<Inner> inner;
    };

    void add_inner(TrackState& track, const Span& span, bool is_wait);
    void add_region(TrackState& track, const Span& span, const Timeline& timeline);
    static bool is_whole(const ProcessKey& key, const Process& process, const Timeline& timeline);

    std::map<ProcessKey, Process> processes_;
    std::vector<TrackState> tracks_;
};

}  // namespace weft::analysis
