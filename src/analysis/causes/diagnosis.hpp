// Why an MPI job takes as long as it does, and what mending it would save.
#pragma once

#include <optional>

#include "analysis/causes/rank_times.hpp"
#include "analysis/code/call_paths.hpp"

namespace weft::analysis {

// Something in the program that makes ranks wait.
struct Delay {
    struct Part {
        std::string place;
        std::vector<std::int32_t> ranks;  // on which it takes longer than on those that wait
        Int128 ns = 0, excess_ns = 0;     // on one of them, as a mean
        Int128 worst_excess_ns = 0;
        std::int32_t worst_rank = 0;
        // The place starts with the function that has the excess, but `ns` is of all code between the calls.
        bool names_function = false;
        bool is_among_threads = false;  // the excess is the mean idle time of a rank's threads in a parallel region
        bool lacks_cores = false;       // the ranks are late there only because they wait for a core
    };

    std::vector<Part> parts;  // several if they have to be mended together; those that lack cores come last
    Int128 caused_ns = 0, saving_ns = 0;
    bool is_lower_bound = false;  // the saving is, since work would change hands in a way that the trace does not show
    Int128 even_saving_ns = 0;    // of spreading the work instead, where half the ranks or more are slow
};

// The efficiencies of the POP centre. `parallel` is the product of the other three.
struct Efficiency {
    double parallel = 1, load_balance = 1;
    std::optional<double> serialisation, transfer;  // none if much of the time in MPI is unexplained
};

struct CriticalShare {
    std::string place;
    std::int32_t rank = 0;
    Int128 ns = 0;
    // The one that has most of the rank's time there, if samples show one. Only the largest shares have it.
    std::string function;
};

// The mean of all ranks.
struct PlaceShare {
    std::string place;
    Int128 busy_ns = 0, waiting_ns = 0;
};

struct Diagnosis {
    // A delay that would save less of the run is not listed.
    static constexpr double least_saving = 0.02;
    // In a job that is shorter than this, that share could be one hiccup of a machine. So it is taken of this time.
    static constexpr Ns shortest_run_ns = 50'000'000;

    Int128 run_ns = 0;  // the longest of the ranks', whichever are selected
    Int128 least_saving_ns = 0;
    std::size_t rank_count = 0;
    bool has_pauses = false;
    bool has_all_calls = true;  // otherwise only the selected ones' waits are followed to their causes
    std::vector<RankTimes> ranks;
    std::vector<std::int32_t> sharing_ranks;   // that give work away between pieces of their own
    Int128 lacking_ns = 0;                     // of the waits whose cause is not in the trace
    std::vector<Delay> delays;                 // the largest saving first
    std::optional<Efficiency> efficiency;      // none unless the trace has about the same time of each rank
    std::vector<PlaceShare> profile;           // of all that is known
    std::vector<CriticalShare> critical_path;  // the largest first
};

// Tells the observer of the waits, perhaps from another thread. It runs on up to `jobs`.
Diagnosis diagnose(CallGraph& graph, const CallPaths& paths, MessageObserver& observer, unsigned jobs);

}  // namespace weft::analysis
