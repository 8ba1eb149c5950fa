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

void ThreadAdder::add(const Span& span, const Threads& threads) {
    const bool is_turn = span.kind == SpanKind::running;
    const ThreadId thread = is_turn ? static_cast<ThreadId>(span.key) : span.thread;
    if (thread != no_thread) show(thread);
    if (!is_turn || !span.has_time()) return;
    sums_[thread].running_ns += span.duration_ns();
    if (!threads.has_idle_tasks() || !threads[thread].is_idle_task) busy_ns_[span.track] += span.duration_ns();
}

void ThreadAdder::add(const ThreadState& state) {
    show(state.thread).has_timed_wakeup |= state.wakeup_ns.has_value();
    Sums& sums = sums_[state.thread];
    (state.kind == ThreadState::Kind::ready ? sums.ready_ns : sums.blocked_ns) += state.times.high - state.times.low;
    sums.wakeups += state.begins_with_wakeup ? 1 : 0;
    sums.longest_wakeup_ns = std::max(sums.longest_wakeup_ns, state.wakeup_ns.value_or(0));
}

std::vector<ThreadTotals> ThreadAdder::totals(const Timeline& timeline, const SpanAdder& spans) const {
    const Threads& threads = timeline.threads();
    std::map<std::uint32_t, Int128> watched_ns;  // by host
    for (const Cpu& cpu : threads.cpus()) watched_ns[cpu.host] = std::max(watched_ns[cpu.host], cpu.watched_ns);
    std::vector<SpanTimes> system_calls(timeline.plans().has(SpanKind::system_call) ? marks_.size() : 0);
    spans.visit([&](NameId name, TrackId track, const SpanTimes& times) {
        if (timeline.names()[name].kind != SpanKind::system_call) return;
        if (const ThreadId id = threads.unnamed_track(track).thread.value_or(no_thread); id < system_calls.size())
            system_calls[id].add(times);
    });
    const auto is_scheduled = [&](const Thread& thread) {
        return threads.host(thread).tells_turns && thread.is_known_to_kernel;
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
        totals.host_number = thread.host;
        if (!system_calls.empty()) {
            totals.system_calls = system_calls[id].calls;
            totals.system_call_ns = system_calls[id].inclusive_ns;
            if (timeline.plans().has_results()) totals.errors = system_calls[id].errors;
        }
        if (!is_scheduled(thread)) continue;
        totals.running_ns = sums.running_ns;
        if (const Int128 whole_ns = watched_ns[thread.host]; whole_ns > 0)
            totals.cpu_share = static_cast<double>(sums.running_ns) / static_cast<double>(whole_ns);
        if (!host.tells_states) continue;
        totals.ready_ns = sums.ready_ns;
        totals.blocked_ns = sums.blocked_ns;
        totals.wakeups = sums.wakeups;
        if (marks_[id].has_timed_wakeup) totals.longest_wakeup_ns = sums.longest_wakeup_ns;
    }
    return all;
}

std::vector<CpuTotals> ThreadAdder::cpu_totals(const Threads& threads) const {
    std::map<std::pair<std::uint32_t, std::int64_t>, CpuTotals> by_host;
    for (const Cpu& cpu : threads.cpus()) {
        const Host& host = threads.host_of(cpu.origin);
        if (!cpu.running_track || cpu.watched_ns == 0 || !host.tells_turns) continue;
        const auto busy = busy_ns_.find(*cpu.running_track);
        by_host[{cpu.host, cpu.id}] = {
            host.name, cpu.id, busy != busy_ns_.end() ? std::min(busy->second, cpu.watched_ns) : 0, cpu.watched_ns};
    }
    std::vector<CpuTotals> all;
    all.reserve(by_host.size());
    for (auto& [key, cpu] : by_host) all.push_back(std::move(cpu));
    return all;
}

std::vector<ProcessTotals> process_totals(const std::vector<ThreadTotals>& threads) {
    std::vector<ProcessTotals> all;
    KeyMap<std::size_t> places;
    for (const ThreadTotals& thread : threads) {
        if (!thread.running_ns || !thread.process_id) continue;
        const auto [entry, is_new] =
            places.try_emplace(Key{}.add(thread.host_number).add(*thread.process_id), all.size());
        if (is_new) all.push_back({thread.host, *thread.process_id, thread.name});
        ProcessTotals& process = all[entry->second];
        if (thread.id == thread.process_id) process.name = thread.name;
        ++process.threads;
        process.running_ns += *thread.running_ns;
        if (thread.cpu_share) process.cpu_share = process.cpu_share.value_or(0) + *thread.cpu_share;
    }
    std::ranges::stable_sort(all, std::greater{}, &ProcessTotals::running_ns);
    return all;
}

}  // namespace weft::analysis
