// How each thread has spent its time, and how busy the CPUs and the processes were.
#pragma once

#include "analysis/results/span_totals.hpp"

namespace weft::analysis {

// What the trace cannot tell is absent.
struct ThreadTotals {
    std::optional<std::string> host;
    std::optional<std::int64_t> process_id, id;
    std::string name;
    std::optional<Int128> running_ns, ready_ns, blocked_ns;
    std::optional<std::uint64_t> wakeups, longest_wakeup_ns;
    std::optional<double> cpu_share;  // of the longest time for which any CPU of its host is watched
    std::optional<std::uint64_t> system_calls, errors;
    std::optional<Int128> system_call_ns;
    std::uint32_t host_number = 0;  // since names repeat
};

struct ProcessTotals {
    std::optional<std::string> host;
    std::int64_t id = 0;
    std::string name;  // of its first thread, or else of its busiest
    std::uint64_t threads = 0;
    Int128 running_ns = 0;
    std::optional<double> cpu_share;
};

struct CpuTotals {
    double share() const { return static_cast<double>(busy_ns) / static_cast<double>(watched_ns); }

    std::optional<std::string> host;
    std::int64_t id = 0;
    Int128 busy_ns = 0, watched_ns = 1;
};

// Of the threads whose process and running time are known. The one that runs the longest comes first.
std::vector<ProcessTotals> process_totals(const std::vector<ThreadTotals>& threads);

class ThreadAdder {
public:
    void add(const Span& span, const Threads& threads);
    void add(const ThreadState& state);

    // Those that have an id, and a span or a state that is shown. The one that runs the longest comes first.
    std::vector<ThreadTotals> totals(const Timeline& timeline, const SpanAdder& spans) const;
    std::vector<CpuTotals> cpu_totals(const Threads& threads) const;

private:
    struct Sums {
        Int128 running_ns = 0, ready_ns = 0, blocked_ns = 0;
        std::uint64_t wakeups = 0;
        std::uint64_t longest_wakeup_ns = 0;
    };
    struct Marks {
        bool is_shown = false, has_timed_wakeup = false;
    };

    Marks& show(ThreadId thread);

    std::vector<Marks> marks_;  // by thread, and apart since most spans need no more
    ChunkedVector<Sums> sums_;
    FlatMap<TrackId, Int128> busy_ns_;
};

}  // namespace weft::analysis
