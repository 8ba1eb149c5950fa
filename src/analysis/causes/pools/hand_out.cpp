#include "analysis/causes/pools/hand_out.hpp"

#include <cmath>
#include <numeric>
#include <queue>

#include "analysis/causes/waits.hpp"

namespace weft::analysis {
namespace {

// A task takes its size, times the slowness of whoever gets it.
class HandOut {
public:
    struct Ends {
        double last_hand_out_ns = 0;
        std::vector<double> last_reports_ns;  // in the order of time
    };

    // `sites` and `cuts` are by site, and may be empty.
    HandOut(const CallGraph& graph, const PoolPhase& phase, std::span<const std::optional<TaskSite>> sites,
            std::span<const Cut> cuts)
        : graph_(graph),
          phase_(phase),
          sites_(sites),
          cuts_(cuts),
          master_(phase.has_master() ? graph.at(phase.tasks[0].hand_out).strand : PoolTask::none) {
        measure_tasks();
    }

    bool has_slow_workers() const { return std::ranges::max(slowness_) > 1.01; }

    // Unless `is_on_demand`, each worker keeps its tasks.
    Ends run(bool is_on_demand, const std::function<double(std::uint32_t)>& gain_at) const {
        const auto entry_ns = [&](std::uint32_t position) {
            return static_cast<double>(graph_.at(position).entry_ns) - gain_at(position);
        };
        std::vector<double> free_ns(phase_.asker_count());
        std::vector<std::uint32_t> own_tasks(phase_.asker_count());
        std::priority_queue<std::pair<double, std::uint32_t>, std::vector<std::pair<double, std::uint32_t>>,
                            std::greater<>>
            asking;
        for (std::uint32_t worker = 0; worker < phase_.workers.size(); ++worker) {
            const PoolTask& first = phase_.tasks[phase_.workers[worker].first_task];
            free_ns[worker] = entry_ns(first.take);
            own_tasks[worker] = phase_.workers[worker].first_task;
            asking.emplace(is_unasked(first) ? -HUGE_VAL : entry_ns(phase_.has_master() ? first.ask : first.take),
                           worker);
        }
        double master_ns = phase_.has_master() ? entry_ns(phase_.tasks[0].hand_out) : -HUGE_VAL;
        Ends ends;
        for (auto asker = static_cast<std::uint32_t>(phase_.workers.size()); asker < free_ns.size(); ++asker) {
            free_ns[asker] = entry_ns(phase_.last_question_of(asker));
            if (is_on_demand) {
                asking.emplace(free_ns[asker], asker);
            } else {
                ends.last_reports_ns.push_back(free_ns[asker]);
            }
        }
        for (std::uint32_t turn = 0; turn < costs_.size(); ++turn) {
            const auto [asked_ns, worker] = asking.top();
            asking.pop();
            const Costs& costs = costs_[is_on_demand ? turn : own_tasks[worker]];
            master_ns = std::max(master_ns + costs.before_question_ns, asked_ns) + costs.after_question_ns;
            const double report_ns = std::max(master_ns, free_ns[worker]) + slowness_[worker] * costs.until_report_ns;
            free_ns[worker] = report_ns + slowness_[worker] * costs.after_report_ns;
            own_tasks[worker] = costs.next_of_worker;
            if (is_on_demand || own_tasks[worker] != PoolTask::none) {
                asking.emplace(report_ns, worker);
            } else {
                ends.last_reports_ns.push_back(report_ns);
            }
        }
        ends.last_hand_out_ns = master_ns;
        for (; !asking.empty(); asking.pop()) ends.last_reports_ns.push_back(asking.top().first);
        std::ranges::sort(ends.last_reports_ns);
        return ends;
    }

private:
    struct Costs {
        double before_question_ns = 0, after_question_ns = 0;  // for the master, since the task before
        double until_report_ns = 0, after_report_ns = 0;       // for a usual worker
        std::uint32_t next_of_worker = PoolTask::none;
    };
    struct Busy {
        double ns = 0, usual_ns = 0;
    };

    // First tasks that the master sends without waiting for a question go out first, in the order of the workers.
    bool is_unasked(const PoolTask& task) const {
        return phase_.has_master() && &task == &phase_.tasks[phase_.workers[task.worker].first_task] &&
               (task.ask == PoolTask::none || task.ask_receipt <= phase_.tasks[0].hand_out ||
                &task == &phase_.tasks[0]);
    }

    void add(Busy& busy, std::uint32_t index, Interval times) const {
        const Activity& activity = graph_.activities[index];
        const double cut_ns = cuts_.empty() ? 0 : cuts_[activity.site].ns_of(activity) * times.share_in(graph_.range);
        const double slow_share = sites_.empty() ? 0 : sites_[activity.site].value_or(TaskSite{}).slow_share;
        busy.ns += activity.ns - cut_ns;
        busy.usual_ns += activity.ns - std::max(cut_ns, slow_share * activity.ns);
    }

    // From one call's entry to another's. Waits between the master and a worker follow from the hand-out.
    Busy busy_between(std::uint32_t first, std::uint32_t last) const {
        Busy busy;
        for (std::uint32_t position = first; position < last; ++position) {
            const Call& call = graph_.at(position);
            if (call.ready_ns > call.entry_ns && call.strand != master_) {
                const CallId needed = last_needed(graph_, call).call;
                const auto ns = static_cast<double>(call.wait().length());
                if (needed == no_call || graph_.calls[needed].strand != master_)
                    busy = {busy.ns + ns, busy.usual_ns + ns};
            }
            add(busy, graph_.own_activity(graph_.by_strand[position]), call.rest());
            for (auto [index, end] = graph_.work_before(graph_.by_strand[position + 1]); index < end; ++index)
                add(busy, index, {call.exit_ns, graph_.at(position + 1).entry_ns});
        }
        return busy;
    }

    void measure_tasks() {
        std::vector<Busy> by_worker(phase_.workers.size());
        std::vector<std::uint32_t> latest_tasks(phase_.workers.size(), PoolTask::none);
        double after_reports_ns = 0;
        Sweep sweep{graph_.store};
        for (const PoolTask& task : phase_.tasks) {
            sweep.reach(graph_.by_strand[task.take]);
            const auto index = static_cast<std::uint32_t>(costs_.size());
            if (const std::uint32_t latest = std::exchange(latest_tasks[task.worker], index); latest != PoolTask::none)
                costs_[latest].next_of_worker = index;
            const Busy head = busy_between(task.take, task.report),
                       tail = busy_between(task.report, phase_.end_of(task));
            Costs& costs =
                costs_.emplace_back(Costs{.until_report_ns = head.usual_ns, .after_report_ns = tail.usual_ns});
            by_worker[task.worker].ns += head.ns + tail.ns;
            by_worker[task.worker].usual_ns += head.usual_ns + tail.usual_ns;
            after_reports_ns += tail.usual_ns;
            if (!phase_.has_master() || index == 0) continue;
            const std::uint32_t since = phase_.tasks[index - 1].hand_out;
            const std::uint32_t question = std::clamp(task.ask_receipt, since, task.hand_out);
            costs.before_question_ns = busy_between(since, question).ns;
            costs.after_question_ns = busy_between(question, task.hand_out).ns;
        }
        // A task that was its worker's last may now be followed by another.
        for (const PoolPhase::Worker& worker : phase_.workers)
            costs_[worker.last_task].after_report_ns =
                after_reports_ns / static_cast<double>(phase_.tasks.size() - phase_.workers.size());
        for (const Busy& busy : by_worker) slowness_.push_back(busy.usual_ns > 0 ? busy.ns / busy.usual_ns : 1);
        slowness_.resize(phase_.asker_count(), 1);
    }

    const CallGraph& graph_;
    const PoolPhase& phase_;
    std::span<const std::optional<TaskSite>> sites_;
    std::span<const Cut> cuts_;
    std::uint32_t master_;
    std::vector<Costs> costs_;      // by task
    std::vector<double> slowness_;  // by asker
};

double no_gain(std::uint32_t /*position*/) { return 0; }

Ns last_report_ns(const CallGraph& graph, const PoolPhase& phase, std::uint32_t worker) {
    return graph.at(phase.last_question_of(worker)).entry_ns;
}

}  // namespace

// Gains are measured against the same model without a change, so that its errors cancel. The worker that was the n-th
// to run out of tasks stands for the one that now is, since the calls after the phase are still in their old order.
PhaseGains hand_out_again(const CallGraph& graph, const Pools& pools, const PoolPhase& phase,
                          const std::vector<Cut>& cuts, const std::function<double(std::uint32_t)>& gain_at) {
    const bool is_on_demand = phase.shares == PoolPhase::Shares::on_demand;
    const HandOut original{graph, phase, pools.sites, {}}, mended{graph, phase, pools.sites, cuts};
    // Which tasks a slow worker gets is a matter of microseconds. If it is mended, those that it really got count.
    const bool mends_workers = original.has_slow_workers() && !mended.has_slow_workers();
    const HandOut::Ends before = original.run(is_on_demand && !mends_workers, no_gain);
    const HandOut::Ends after = mended.run(is_on_demand, gain_at);
    std::vector<std::uint32_t> order(phase.asker_count());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::uint32_t worker) { return last_report_ns(graph, phase, worker); });
    PhaseGains gains{before.last_hand_out_ns - after.last_hand_out_ns, std::vector<double>(order.size())};
    for (std::size_t place = 0; place < order.size(); ++place)
        gains.last_reports[order[place]] = before.last_reports_ns[place] - after.last_reports_ns[place];
    return gains;
}

bool is_reproduced(const CallGraph& graph, const PoolPhase& phase) {
    Interval real{graph.at(phase.tasks[0].take).ready_ns, INT64_MIN};
    for (std::uint32_t worker = 0; worker < phase.workers.size(); ++worker)
        real.end = std::max(real.end, last_report_ns(graph, phase, worker));
    const double end_ns =
        HandOut{graph, phase, {}, {}}.run(phase.shares == PoolPhase::Shares::on_demand, no_gain).last_reports_ns.back();
    return std::abs(end_ns - static_cast<double>(real.end)) <= 0.25 * static_cast<double>(real.length());
}

}  // namespace weft::analysis
