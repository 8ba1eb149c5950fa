// Jobs with more ranks than cores. A simulated scheduler gives the trace, and the truth by running without the delay.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "analysis/results/totals.hpp"
#include "reader/scripted_job.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t tick_ns = 10'000;
constexpr int slice_ticks = 300, sample_ticks = 100;

// In each step, every rank works and then calls MPI_Allreduce. Times are in ticks.
struct CrowdedJob {
    int core_count = 2, step_count = 10;
    std::vector<int> work;  // by rank
    bool sleeps = false;    // instead of computing
    bool spins = false;     // a waiting rank keeps its core to the end of its slice
};

// Each core takes turns among its own ranks.
class Scheduler {
public:
    explicit Scheduler(const CrowdedJob& job) : job_(job), ranks_(job.work.size()), cores_(job.core_count) {
        for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
            cores_[rank % job.core_count].queue.push_back(rank);
            ranks_[rank].work_left = job.work[rank];
            trace.enter(rank, 0, "MPI_Init").leave(rank, 0, "MPI_Init");
            trace.event(rank, 0, "process:start", {{"host", "node"}, {"command", "app"}, {"cpu", 0}, {"cpu_count", 1}});
        }
        while (finished_count_ < std::ssize(ranks_)) {
            now_ns += tick_ns;
            for (Core& core : cores_) core.running = choose(core);
            for (int rank = 0; rank < std::ssize(ranks_); ++rank)
                advance(rank, cores_[rank % job.core_count].running == rank);
        }
        for (int rank = 0; rank < std::ssize(ranks_); ++rank) trace.leave(rank, now_ns, "MPI_Finalize");
    }

    ScriptedJob trace;
    std::int64_t now_ns = 0;

private:
    struct Rank {
        int step = 0, work_left = 0, ready_ticks = 0, cpu_ticks = 0;
    };
    struct Core {
        std::deque<int> queue;
        int running = -1, used_ticks = 0;
    };

    bool is_asleep(int rank) const {
        return ranks_[rank].step == job_.step_count || (job_.sleeps && ranks_[rank].work_left > 0);
    }
    bool is_waiting(int rank) const {
        return ranks_[rank].work_left == 0 && arrival_count_ < (ranks_[rank].step + 1) * std::ssize(ranks_);
    }

    int choose(Core& core) const {
        for (const bool takes_waiting : {job_.spins, true}) {
            for (std::size_t turn = 0; turn <= core.queue.size(); ++turn) {
                const int rank = core.queue.front();
                if (!is_asleep(rank) && (takes_waiting || !is_waiting(rank)) && core.used_ticks++ < slice_ticks)
                    return rank;
                core.queue.pop_front();
                core.queue.push_back(rank);
                core.used_ticks = 0;
            }
        }
        return -1;
    }

    void report_stall(int rank) {
        if (const int ticks = std::exchange(ranks_[rank].ready_ticks, 0))
            trace.event(rank, now_ns, "thread:ready", {{"ready_ns", ticks * tick_ns}});
    }

    void advance(int rank, bool has_run) {
        Rank& state = ranks_[rank];
        if (state.step == job_.step_count) return;
        if (!has_run && !is_asleep(rank)) {
            ++state.ready_ticks;
            return;
        }
        if (has_run && ++state.cpu_ticks % sample_ticks == 0)
            trace.event(rank, now_ns, "stack:sample",
                        {{"cpu_ns", sample_ticks * tick_ns}, {"caller", 0}, {"address", 1}, {"offset", 0}});
        if (state.work_left > 0) {
            if (--state.work_left > 0) return;
            report_stall(rank);
            ++arrival_count_;
            trace.enter(rank, now_ns, "MPI_Allreduce");
            trace.event(rank, now_ns, "mpi:collective",
                        {{"comm", 1}, {"sequence", state.step}, {"pattern", 0}, {"size", std::ssize(ranks_)}});
        } else if (!is_waiting(rank)) {
            report_stall(rank);
            trace.leave(rank, now_ns, "MPI_Allreduce");
            state.work_left = job_.work[rank];
            if (++state.step < job_.step_count) return;
            ++finished_count_;
            trace.enter(rank, now_ns, "MPI_Finalize");
        }
    }

    const CrowdedJob& job_;
    std::vector<Rank> ranks_;
    std::vector<Core> cores_;
    int arrival_count_ = 0, finished_count_ = 0;
};

analysis::Diagnosis diagnosis_of(const CrowdedJob& job) {
    const SampleTrace trace{Scheduler{job}.trace.files()};
    Reader reader{trace.path()};
    return analysis::add_up(reader, {}).jobs.at(0).diagnosis;
}

double saving_share(const CrowdedJob& job, const std::vector<int>& mended_work) {
    CrowdedJob mended = job;
    mended.work = mended_work;
    return 1 - static_cast<double>(Scheduler{mended}.now_ns) / static_cast<double>(Scheduler{job}.now_ns);
}

double share_of_run(Int128 ns, const analysis::Diagnosis& diagnosis) {
    return static_cast<double>(ns) / static_cast<double>(diagnosis.run_ns);
}

TEST(Crowded, TheSavingIsThatOfRunningWithoutTheDelay) {
    std::mt19937 random{18};
    const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
    std::vector<double> errors;
    for (int turn = 0; turn < 48; ++turn) {
        CrowdedJob job{.core_count = between(1, 4), .sleeps = turn % 6 == 5};
        const std::vector even(job.core_count * between(2, 4), turn % 2 == 0 ? between(10, 100) : between(100, 800));
        const int slow_rank = between(0, static_cast<int>(even.size()) - 1);
        job.work = even;
        EXPECT_THAT(diagnosis_of(job).delays, testing::IsEmpty()) << turn;

        job.work[slow_rank] *= between(3, 20);
        const analysis::Diagnosis diagnosis = diagnosis_of(job);
        EXPECT_FALSE(diagnosis.delays.empty()) << turn;
        if (diagnosis.delays.empty()) continue;
        EXPECT_THAT(diagnosis.delays[0].parts[0].ranks, testing::ElementsAre(slow_rank)) << turn;
        errors.push_back(std::abs(share_of_run(diagnosis.delays[0].saving_ns, diagnosis) - saving_share(job, even)));
    }
    std::ranges::sort(errors);
    fmt::print("The error has the median {:.1f}% of the run, and is at most {:.1f}%.\n",
               100 * errors[errors.size() / 2], 100 * errors.back());
    EXPECT_LT(errors[errors.size() / 2], 0.02);
    EXPECT_LT(errors.back(), 0.15);
}

TEST(Crowded, RanksThatSpinKeepTheirShareOfTheCores) {
    const CrowdedJob job{.work = {1000, 1000, 5000, 1000}, .spins = true};
    const analysis::Diagnosis diagnosis = diagnosis_of(job);
    EXPECT_NEAR(share_of_run(diagnosis.delays.at(0).saving_ns, diagnosis), saving_share(job, std::vector(4, 1000)),
                0.05);
}

// Both cores are busy as it is.
TEST(Crowded, SpreadingWorkEvenlyAddsNoCores) {
    const CrowdedJob job{.work = {2000, 2000, 400, 400}};
    const analysis::Diagnosis diagnosis = diagnosis_of(job);
    EXPECT_NEAR(share_of_run(diagnosis.delays.at(0).saving_ns, diagnosis), saving_share(job, std::vector(4, 400)),
                0.05);
    EXPECT_NEAR(share_of_run(diagnosis.delays[0].even_saving_ns, diagnosis), saving_share(job, std::vector(4, 1200)),
                0.02);
}

}  // namespace
}  // namespace weft::test
