#include "analysis/results/thread_totals.hpp"

#include <algorithm>

namespace weft::analysis {

ThreadAdder::Sums& ThreadAdder::sums_of(ThreadId thread) {
    if (thread >= by_thread_.size()) [[unlikely]]
        by_thread_.resize(thread + 1);
    by_thread_[thread].is_shown = true;
    return by_thread_[thread];
}

void ThreadAdder::add(const Span& span, const Track& track) {
    if (track.thread) sums_of(*track.thread);
    if (track.kind == Track::Kind::cpu)
        sums_of(static_cast<ThreadId>(span.key)).running_ns += span.has_time() ? span.duration_ns() : 0;
}

void ThreadAdder::add(const ThreadState& state) {
    Sums& sums = sums_of(state.thread);
    (state.kind == ThreadState::Kind::ready ? sums.ready_ns : sums.blocked_ns) += state.times.high - state.times.low;
    sums.wakeups += state.begins_with_wakeup ? 1 : 0;
    sums.longest_wakeup_ns = std::max(sums.longest_wakeup_ns, state.wakeup_ns);
}

std::vector<ThreadTotals> ThreadAdder::totals(const Threads& threads) const {
    std::vector<ThreadTotals> all;
    for (ThreadId id = 0; id < by_thread_.size(); ++id) {
        const Sums& sums = by_thread_[id];
        const Thread& thread = threads[id];
        if (!sums.is_shown || (thread.id.value_or(0) == 0 && !thread.pthread_id)) continue;
        const Host& host = threads.host(thread);
        ThreadTotals& totals = all.emplace_back(ThreadTotals{host.name, thread.process_id, thread.id, thread.name});
        if (!host.has_scheduler || !thread.is_known_to_kernel) continue;
        totals.running_ns = sums.running_ns;
        if (!host.tells_states) continue;
        totals.ready_ns = sums.ready_ns;
        totals.blocked_ns = sums.blocked_ns;
        totals.wakeups = sums.wakeups;
        totals.longest_wakeup_ns = sums.longest_wakeup_ns;
    }
    std::ranges::stable_sort(all, {}, [](const ThreadTotals& thread) {
        return std::tuple{-thread.running_ns.value_or(-1), thread.process_id, thread.id};
    });
    return all;
}

}  // namespace weft::analysis
