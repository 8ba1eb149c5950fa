// How each thread has spent its time.
#pragma once

#include "analysis/model/threads.hpp"

namespace weft::analysis {

// What the trace cannot tell is absent.
struct ThreadTotals {
    std::optional<std::string> host;
    std::optional<std::int64_t> process_id, id;
    std::string name;
    std::optional<Int128> running_ns, ready_ns, blocked_ns;
    std::optional<std::uint64_t> wakeups, longest_wakeup_ns;
};

class ThreadAdder {
public:
    void add(const Span& span);
    void add(const ThreadState& state);

    // Those that have an id, and a span or a state that is shown. The one that runs the longest comes first.
    std::vector<ThreadTotals> totals(const Threads& threads) const;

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
};

}  // namespace weft::analysis
