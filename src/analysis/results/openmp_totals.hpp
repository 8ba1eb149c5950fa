// How well the threads of OpenMP are used.
#pragma once

#include <map>
#include <set>

#include "analysis/results/job_totals.hpp"

namespace weft::analysis {

// Each time is the mean over the processes that run the region.
struct ParallelRegionTotals {
    std::string place;
    std::uint64_t runs = 0;
    std::size_t threads = 0;  // the most of any process
    Int128 ns = 0;
    Int128 idle_ns = 0;      // of the mean thread, which is what sharing the work evenly would save its process
    bool is_nested = false;  // then several of its teams may run at once, so `idle_ns` is no saving
};

// Shares of the threads' time outside MPI. Each process counts with the threads of its largest team. `overall` is the
// product of the other two.
struct OpenMpEfficiency {
    double overall = 1;
    double serial = 1;   // the share that remains after idling outside parallel regions
    double balance = 1;  // the share of that which remains after waits at barriers and for tasks
};

struct OpenMpTotals {
    std::vector<ParallelRegionTotals> regions;  // the most idle time first
    std::optional<OpenMpEfficiency> efficiency;
};

class OpenMpAdder {
public:
    void add(const Span& span, const Timeline& timeline);

    std::vector<IdleThreads> idle_threads(std::uint32_t origin, const Timeline& timeline) const;
    // `length_ns` is the run time of any process that is not an MPI rank. Processes that lack events or threads are
    // left out.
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
    // A wait or an MPI call, kept until the region around it closes. Consecutive ones are merged.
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
