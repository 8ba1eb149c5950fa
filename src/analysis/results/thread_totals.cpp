#include "analysis/results/thread_totals.hpp"

#include <algorithm>

namespace weft::analysis {

ThreadAdder::Marks& ThreadAdder::show(ThreadId thread) {
    if (thread >= marks_.size()) [[unlikely]] {
        marks_.resize(thread + 1);
        sums_.grown_to(thread);
    }
    marks_[thread].is_shown = true;
    return marks_[thread];
}

void ThreadAdder::add(const Span& span) {
    const bool is_turn = span.kind == SpanKind::running;
    const ThreadId thread = is_turn ? static_cast<ThreadId>(span.key) : span.thread;
    if (thread != no_thread) show(thread);
    if (is_turn && span.has_time()) sums_[thread].running_ns += span.duration_ns();
}

void ThreadAdder::add(const ThreadState& state) {
    show(state.thread).has_timed_wakeup |= state.wakeup_ns.has_value();
    Sums& sums = sums_[state.thread];
    (state.kind == ThreadState::Kind::ready ? sums.ready_ns : sums.blocked_ns) += state.times.high - state.times.low;
    sums.wakeups += state.begins_with_wakeup ? 1 : 0;
    sums.longest_wakeup_ns = std::max(sums.longest_wakeup_ns, state.wakeup_ns.value_or(0));
}

std::vector<ThreadTotals> ThreadAdder::totals(const Threads& threads) const {
    const auto is_scheduled = [&](const Thread& thread) {
        return threads.host(thread).has_scheduler && thread.is_known_to_kernel;
    };
    std::vector<std::tuple<Int128, std::optional<std::int64_t>, std::optional<std::int64_t>, ThreadId>> order;
    order.reserve(marks_.size());
    for (ThreadId id = 0; id < marks_.size(); ++id) {
        const Thread& thread = threads[id];
        if (marks_[id].is_shown && (thread.id.value_or(0) != 0 || thread.pthread_id))
            order.emplace_back(is_scheduled(thread) ? -sums_[id].running_ns : 1, thread.process_id, thread.id, id);
    }
    std::ranges::sort(order);

    std::vector<ThreadTotals> all;
    all.reserve(order.size());
    for (const auto& key : order) {
        const ThreadId id = std::get<ThreadId>(key);
        const Sums& sums = sums_[id];
        const Thread& thread = threads[id];
        const Host& host = threads.host(thread);
        ThreadTotals& totals = all.emplace_back(ThreadTotals{host.name, thread.process_id, thread.id, thread.name});
        if (!is_scheduled(thread)) continue;
        totals.running_ns = sums.running_ns;
        if (!host.tells_states) continue;
        totals.ready_ns = sums.ready_ns;
        totals.blocked_ns = sums.blocked_ns;
        totals.wakeups = sums.wakeups;
        if (marks_[id].has_timed_wakeup) totals.longest_wakeup_ns = sums.longest_wakeup_ns;
    }
    return all;
}

}  // namespace weft::analysis
