// MPI programs that hand out their tasks on demand, with a planted delay that can be taken out again.
#pragma once

#include <cmath>
#include <memory>
#include <random>
#include <set>

#include "analysis/job_simulator.hpp"

namespace weft::test {

class PoolJob {
public:
    enum Style {
        workers_ask,   // also for their first task, and are told when none is left
        master_sends,  // the first tasks unasked
        counter,       // rank 0 works too
        fixed_shares,  // with the very calls of `workers_ask`
        style_count
    };
    enum Fault { slow_workers, stall, slow_master };

    PoolJob(std::uint64_t seed, int most_ranks) : random_(seed) {
        style = static_cast<Style>(seed % style_count);
        rank_count = 4 + pick(most_ranks - 3);
        has_barriers_ = style == counter || pick(2) == 0;
        const int workers = rank_count - first_worker();
        const double spread = std::array{0.02, 0.2, 0.5}[pick(style == fixed_shares ? 1 : 3)];
        const bool is_sorted = pick(4) == 0;
        for (int phase = 1 + pick(4); phase > 0; --phase) {
            const double mean_ns = 1e6 * (style == fixed_shares ? 5 : 2 + pick(8));
            std::vector<double>& tasks = task_ns_.emplace_back(workers * (8 + pick(16)) + pick(workers));
            for (double& ns : tasks) ns = mean_ns * (1 + spread * (pick(2001) / 1000.0 - 1));
            if (is_sorted && style != fixed_shares) std::ranges::sort(tasks, std::greater{});
        }
        // The largest makes the master the bottleneck of phases with small tasks.
        master_ns_ = std::array{1e3, 0.5e6 / workers, 3e6 / workers}[pick(style == fixed_shares ? 2 : 3)];
        serves_first_ = pick(2) == 0;

        const int luck = style == fixed_shares ? 0 : pick(8);
        fault = luck < 6 ? slow_workers : luck == 6 || style == counter ? stall : slow_master;
        for (int count = fault == slow_workers ? 1 + workers / 8 : 1; count > 0; --count)
            slow_ranks.insert(fault == slow_master ? 0 : first_worker() + pick(workers));
        slowness_ = 2 + pick(30) / 10.0;
        extra_ns_ = fault == stall ? 1e7 * (10 + pick(20)) : 1e6 * (10 + pick(10)) / workers;
    }

    // It can be run once, and lasts no longer than this job.
    Program program(bool is_mended) const {
        const auto run = std::make_shared<Run>(Run{is_mended});
        run->handed_out.resize(task_ns_.size());
        run->ranks.resize(rank_count);
        Program program{rank_count};
        for (int rank = 0; rank < rank_count; ++rank) {
            for (int phase = 0; phase < std::ssize(task_ns_); ++phase) {
                rank < first_worker() ? add_master(program, run, phase) : add_worker(program, run, rank, phase);
                if (has_barriers_) program.all_reduce(rank);
            }
        }
        return program;
    }

    Style style = workers_ask;
    Fault fault = slow_workers;
    int rank_count = 0;
    std::set<int> slow_ranks;

private:
    struct Run {
        struct Rank {
            int task = -1;  // what the master's last message to it said
            int done = 0;
        };
        bool is_mended;
        std::vector<int> handed_out;  // by phase
        std::vector<Rank> ranks;
        int dismissed = 0;
    };
    using RunPointer = std::shared_ptr<Run>;

    int pick(int count) { return static_cast<int>(random_() % count); }
    int first_worker() const { return style == counter ? 0 : 1; }

    // Or -1 if there is none.
    int next_task(Run& run, int phase, int worker) const {
        const int last = run.ranks[worker].task;
        const int task = style != fixed_shares ? run.handed_out[phase]++
                         : last < 0            ? worker - 1
                                               : last + rank_count - 1;
        return run.ranks[worker].task = task < std::ssize(task_ns_[phase]) ? task : -1;
    }

    void do_task(Program& next, Run& run, int rank, int phase) const {
        double ns = task_ns_[phase][run.ranks[rank].task];
        const bool is_third = ++run.ranks[rank].done == 3;
        if (!run.is_mended && slow_ranks.contains(rank))
            ns = fault != stall ? ns * slowness_ : ns + (is_third ? extra_ns_ : 0);
        next.work(rank, std::llround(ns));
    }

    void add_worker(Program& program, const RunPointer& run, int rank, int phase, bool is_first = true) const {
        if (style == counter) {
            program.work(rank, 2000, "MPI_Fetch_and_op");
        } else {
            if (style != master_sends || !is_first) program.send(rank, 0, phase);
            program.receive(rank, 0, phase);
        }
        program.decide(rank, [this, run, rank, phase](Program& next, int /*source*/) {
            if (style == counter) next_task(*run, phase, rank);
            if (run->ranks[rank].task < 0) return;
            do_task(next, *run, rank, phase);
            add_worker(next, run, rank, phase, false);
        });
    }

    void serve(Program& program, const RunPointer& run, int phase, int worker) const {
        const bool has_task = next_task(*run, phase, worker) >= 0;
        const auto ns = std::llround(master_ns_ + (fault == slow_master && !run->is_mended ? extra_ns_ : 0));
        if (has_task && serves_first_) program.work(0, ns);
        program.send(0, worker, phase);
        if (has_task && !serves_first_) program.work(0, ns);
        if (!has_task) ++run->dismissed;
    }

    void add_service(Program& program, const RunPointer& run, int phase) const {
        program.receive(0, -1, phase);
        program.decide(0, [this, run, phase](Program& next, int source) {
            serve(next, run, phase, source);
            if (run->dismissed < (phase + 1) * (rank_count - 1)) add_service(next, run, phase);
        });
    }

    // The pause lets each worker read that the last phase is over, before the next task is noted for it.
    void add_master(Program& program, const RunPointer& run, int phase) const {
        program.work(0, 20'000);
        for (int worker = 1; worker < rank_count && style == master_sends; ++worker)
            program.decide(
                0, [this, run, phase, worker](Program& next, int /*source*/) { serve(next, run, phase, worker); });
        add_service(program, run, phase);
    }

    std::mt19937_64 random_;
    std::vector<std::vector<double>> task_ns_;  // by phase
    bool has_barriers_ = false, serves_first_ = false;
    double master_ns_ = 0, slowness_ = 1, extra_ns_ = 0;
};

}  // namespace weft::test
