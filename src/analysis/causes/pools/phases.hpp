// Finds where work is handed out on demand: by a master to whoever asks next, or through a shared counter.
#pragma once

#include <span>

#include "analysis/causes/call_graph.hpp"
#include "analysis/code/call_paths.hpp"

namespace weft::analysis {

inline bool is_message(const Dependency& dependency) {
    return dependency.kind == Wait::Kind::late_sender && dependency.strength == Dependency::Strength::certain;
}

// From one entry to a later one of the same strand.
inline Ns busy_between(const Call& first, const Call& last) {
    return last.entry_ns - first.entry_ns - (last.waited_before_ns - first.waited_before_ns);
}

// Its numbers but the first are positions in CallGraph::by_strand.
struct PoolTask {
    static constexpr std::uint32_t none = UINT32_MAX;

    std::uint32_t worker = 0;  // a strand; within a PoolPhase, an index into its workers
    // The worker's calls: that which asked for the task, got it, asked for the next, and got the answer to that. At a
    // counter, asking and getting are one call.
    std::uint32_t ask = none, take = 0, report = 0, end = 0;
    // The master's calls: that which received the question, sent the task, and received the report.
    std::uint32_t ask_receipt = none, hand_out = none, receipt = none;
};

// From the first task until all workers have run out. Workers are served in the order in which they ask.
struct PoolPhase {
    enum class Shares : std::uint8_t {
        on_demand,  // some workers do more tasks than others, and none idles while tasks are left
        even,       // none idles, but each may have had a share of its own
        fixed,      // some have run out while others went on
    };
    struct Worker {
        std::uint32_t first_task = 0, last_task = 0, task_count = 0;
    };

    bool has_master() const { return tasks.front().hand_out != PoolTask::none; }
    bool is_last_of_worker(const PoolTask& task) const { return &task == &tasks[workers[task.worker].last_task]; }
    // What follows a worker's last report may belong to the rest of the program.
    std::uint32_t end_of(const PoolTask& task) const { return is_last_of_worker(task) ? task.report : task.end; }

    // Those that ask for tasks are the workers, and then the latecomers.
    std::size_t asker_count() const { return workers.size() + latecomers.size(); }
    std::uint32_t last_question_of(std::size_t asker) const {
        return asker < workers.size() ? tasks[workers[asker].last_task].report : latecomers[asker - workers.size()];
    }

    std::vector<PoolTask> tasks;  // in the order in which they were handed out
    std::vector<Worker> workers;
    std::vector<std::uint32_t> latecomers;  // the questions of those that first asked when no task was left
    Shares shares = Shares::on_demand;
};

// Takes the waits. `scratch` has an element for each call.
std::vector<PoolPhase> find_pool_phases(CallGraph& graph, const CallPaths& paths, LargeArray<double>& scratch);

}  // namespace weft::analysis
