// Call paths, samples and threads in small jobs whose answers can be worked out by hand. Times are in milliseconds.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "analysis/results/comparison.hpp"
#include "analysis/results/totals.hpp"
#include "inspect/findings.hpp"
#include "reader/scripted_job.hpp"
#include "symbols/demangle.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each is an address of the program below, and the number of the frame at it.
enum Code : int { in_main = 1, in_assemble, in_relax, reduce_call, test_call, team_call };

constexpr const char* kept_symbols =
    "\xEF\xBB\xBF"
    "ab\t1\tmain\t/src/app.c\t40\r\n"
    "ab\t2\tassemble\t/src/app.c\t10\n"
    "a line that is damaged\n"
    "ab\t3\t_ZN\t\tnone\n"
    "ab\t3\trelax(int)\t/src/app.c\t20\tsweep\t/src/sweep.h\t7\n"
    "ab\t4\tmain\t/src/app.c\t42\n"
    "ab\t5\tmain\t/src/app.c\t43\n"
    "ab\t6\tmain\t/src/app.c\t44\n";

struct SampledJob : ScriptedJob {
    static std::int64_t ns(double time) { return std::llround(time * 1e6); }

    explicit SampledJob(int count, int ranks_of_host = 1000) : size(count) {
        for (int rank = 0; rank < size; ++rank) {
            enter(rank, 0, "MPI_Init").leave(rank, 0, "MPI_Init");
            event(rank, 0, "process:start",
                  {{"host", fmt::format("node{}", rank / ranks_of_host)},
                   {"command", "app"},
                   {"cpu", 0},
                   {"cpu_count", 1}});
            event(rank, 0, "object_loaded",
                  {{"path", "/gone/app"}, {"base", base(rank)}, {"size", 100}, {"build_id", "ab"}});
            for (const Code code : {in_main, reduce_call, test_call, team_call})
                event(rank, 0, "stack:frame",
                      {{"id", code}, {"caller", 0}, {"address", base(rank) + code}, {"offset", 0}});
        }
    }
    static int base(int rank) { return 0x1000 * (1 + rank % second_thread); }

    // One for each millisecond. Gives the end.
    double run(int rank, Code code, double begin, int length) {
        for (int done = 1; done <= length; ++done)
            event(rank, ns(begin + done - 0.5), "stack:sample",
                  {{"cpu_ns", ns(1)}, {"caller", in_main}, {"address", base(rank) + code}, {"offset", 0}});
        return begin + length;
    }
    void region(int stream, const std::string& name, Code caller, double begin, double end,
                const Fields& collective = {}) {
        event(stream, ns(begin), "region_enter", {{"name", name}, {"caller", caller}});
        if (!collective.empty()) event(stream, ns(begin), "mpi:collective", collective);
        leave(stream, ns(end), name);
    }
    Fields operation(int request = 0) const {
        return {{"comm", 1}, {"sequence", sequence}, {"pattern", all_to_all}, {"size", size}, {"request", request}};
    }
    double reduce(const std::vector<double>& arrivals) {
        const double end = std::ranges::max(arrivals);
        for (int rank = 0; rank < size; ++rank)
            region(rank, "MPI_Allreduce", reduce_call, arrivals[rank], end, operation());
        ++sequence;
        return end;
    }
    // `step` gives a rank's arrival, from its start.
    void steps(int count, const std::function<double(int rank, double start)>& step) {
        double time = reduce(std::vector<double>(size, 0));
        for (int turn = 0; turn < count; ++turn) {
            std::vector<double> arrivals(size);
            for (int rank = 0; rank < size; ++rank) arrivals[rank] = step(rank, time);
            time = reduce(arrivals);
        }
        finalize(time);
    }
    void finalize(double time) {
        for (int rank = 0; rank < size; ++rank)
            enter(rank, ns(time), "MPI_Finalize").leave(rank, ns(time), "MPI_Finalize");
    }

    analysis::Totals totals(const Selection& selection = {}) const {
        Files all = files();
        all[".weft-symbols"] = kept_symbols;
        const SampleTrace trace{all};
        Reader reader{trace.path()};
        reader.select(selection);
        return analysis::add_up(reader, {});
    }
    analysis::Delay::Part first_cause() const { return totals().jobs.at(0).diagnosis.delays.at(0).parts.at(0); }

    int size, sequence = 0;
};

SampledJob job_with_slow_relax(int slow_ms, int ranks = 2, int ranks_of_host = 1000) {
    SampledJob job{ranks, ranks_of_host};
    job.steps(5, [&](int rank, double start) {
        return job.run(rank, in_relax, job.run(rank, in_assemble, start, 100), rank >= ranks / 2 ? slow_ms : 10);
    });
    return job;
}

std::vector<std::string> tree_rows(const analysis::Totals& totals) {
    std::vector<std::string> rows;
    for (const analysis::TreeNode& node : totals.tree) {
        if (node.times.inclusive_ns != 0)
            rows.push_back(fmt::format("{}{} {} {}", std::string(node.depth, ' '), node.name,
                                       node.times.inclusive_ns / 1'000'000, node.times.exclusive_ns / 1'000'000));
    }
    return rows;
}

TEST(Code, ACauseIsTheFunctionThatDiffers) {
    const analysis::Totals totals = job_with_slow_relax(50).totals();
    const analysis::Delay& delay = totals.jobs.at(0).diagnosis.delays.at(0);
    EXPECT_EQ(delay.parts.at(0).place,
              "main > relax > sweep at sweep.h:7, between calls of MPI_Allreduce at app.c:42 in main");
    EXPECT_EQ(delay.saving_ns, 200'000'000);
    EXPECT_EQ(totals.jobs[0].diagnosis.critical_path.at(0).function, "assemble");
    EXPECT_EQ(totals.jobs[0].waits.at(0).place, "main > MPI_Allreduce at app.c:42");
    EXPECT_THAT(tree_rows(totals), ElementsAre("main 1500 0", " assemble 1000 1000", " relax 300 0", "  sweep 300 300",
                                               " MPI_Allreduce 200 200"));
}

TEST(Code, TheProgramsRegionsAreNotTakenForCallers) {
    SampledJob job{2};
    for (const int rank : {0, 1}) job.enter(rank, 0, "solve");
    job.steps(5, [&](int rank, double start) {
        job.enter(rank, SampledJob::ns(start), "compute");
        const double end = job.run(rank, in_relax, start, 10 + 40 * rank);
        job.leave(rank, SampledJob::ns(end), "compute");
        return end;
    });
    for (const int rank : {0, 1}) job.leave(rank, SampledJob::ns(250), "solve");
    EXPECT_EQ(
        job.first_cause().place,
        "main > relax > sweep at sweep.h:7 (region solve/compute), between calls of MPI_Allreduce at app.c:42 in main");
    EXPECT_EQ(job.totals().jobs.at(0).waits.at(0).place, "main > MPI_Allreduce at app.c:42 (region solve)");
}

TEST(Code, TheSamplesOfRangesAddUpToTheWhole) {
    const SampledJob job = job_with_slow_relax(50);
    EXPECT_THAT(tree_rows(job.totals({.end_ns = SampledJob::ns(120)})),
                ElementsAre("main 240 0", " assemble 200 200", " relax 30 0", "  sweep 30 30", " MPI_Allreduce 10 10"));
    EXPECT_THAT(
        tree_rows(job.totals({.begin_ns = SampledJob::ns(120)})),
        ElementsAre("main 1260 0", " assemble 800 800", " relax 270 0", "  sweep 270 270", " MPI_Allreduce 190 190"));
}

TEST(Code, NoFunctionIsBlamedForTimeInWhichTheThreadSleeps) {
    SampledJob job{2};
    job.steps(5, [&](int rank, double start) { return job.run(rank, in_assemble, start, 100) + 40 * rank; });
    EXPECT_EQ(job.first_cause().place, "the code between calls of MPI_Allreduce at app.c:42 in main");
}

TEST(Code, WhereRanksTakeTurnsTheLargestFunctionIsNotBlamed) {
    SampledJob job{2};
    int visit = 0;
    job.steps(8, [&](int rank, double start) {
        return job.run(rank, in_relax, job.run(rank, in_assemble, start, 100), visit++ / 2 % 2 == rank ? 50 : 10);
    });
    EXPECT_THAT(job.first_cause().place, testing::Not(HasSubstr("assemble")));
}

TEST(Code, AComparisonNamesTheFunctionThatHasChanged) {
    const analysis::Comparison comparison =
        analysis::compare(job_with_slow_relax(50).totals(), job_with_slow_relax(10).totals());
    std::map<std::string, Int128> changes;
    for (const analysis::Comparison::Change& change : comparison.changes) {
        if (change.ns() != 0) changes[change.place] = change.ns() / 1'000'000;
    }
    EXPECT_EQ(changes, (decltype(changes){{"main > MPI_Allreduce", -100}, {"main > relax > sweep", -100}}));
}

TEST(Code, FindingsSayWhenTheSlowRanksShareAHost) {
    const auto finding = [](int ranks_of_host) {
        return inspect::first_finding(job_with_slow_relax(50, 4, ranks_of_host).totals().jobs.at(0));
    };
    EXPECT_THAT(finding(2), HasSubstr("They are all the ranks of the host node1."));
    for (const int ranks_of_host : {1, 3, 4}) EXPECT_THAT(finding(ranks_of_host), testing::Not(HasSubstr("host")));
}

TEST(Code, ARankThatOnlyLacksACoreIsNoCause) {
    for (const int slow_ms : {0, 30}) {
        SampledJob job{2};
        job.steps(5, [&](int rank, double start) {
            const double end = start + 20 + rank * (60 + slow_ms);
            if (rank == 1) job.event(rank, SampledJob::ns(end), "thread:ready", {{"ready_ns", SampledJob::ns(60)}});
            return end;
        });
        const analysis::JobTotals totals = job.totals().jobs.at(0);
        EXPECT_EQ(totals.diagnosis.delays.size(), slow_ms != 0 ? 1 : 0);
        EXPECT_EQ(totals.ranks.at(1).ready_ns, SampledJob::ns(300));
        EXPECT_THAT(inspect::findings_text(totals, false), HasSubstr("the ranks had no core"));
    }
}

// Mending rank 2 saves nothing unless rank 1 gets its core too.
TEST(Code, ARankThatLacksACoreBesideASlowOneIsNotCalledSlow) {
    SampledJob job{4};
    job.steps(5, [&](int rank, double start) {
        const double middle = start + 10 + (rank == 1 ? 60 : 0), end = middle + 10 + (rank == 2 ? 60 : 0);
        job.enter(rank, SampledJob::ns(start), "pack");
        if (rank == 1) job.event(rank, SampledJob::ns(middle), "thread:ready", {{"ready_ns", SampledJob::ns(60)}});
        job.leave(rank, SampledJob::ns(middle), "pack");
        job.enter(rank, SampledJob::ns(middle), "compute").leave(rank, SampledJob::ns(end), "compute");
        return end;
    });
    const analysis::JobTotals totals = job.totals().jobs.at(0);
    EXPECT_EQ(totals.diagnosis.delays.at(0).saving_ns, SampledJob::ns(300));
    EXPECT_THAT(inspect::first_finding(totals), HasSubstr("For 19% of their time the ranks had no core"));
    EXPECT_THAT(inspect::first_finding(totals), HasSubstr("a saving may be off by half or more"));
    EXPECT_THAT(inspect::first_finding(totals),
                testing::ContainsRegex(
                    "^Rank 2 is slow in compute.* Rank 1 loses 300.000 ms in pack.*, but only for lack of a core"));
}

// Ranks 0 and 1 stay 3 ms longer in a collective than the others, and rank 1 may have no core meanwhile.
TEST(Code, ATransferIsNoCauseWhileAPartnerLacksACore) {
    for (const bool lacks_core : {false, true}) {
        SampledJob job{5};
        for (int time = 0; time < 100; time += 5) {
            if (lacks_core)
                job.event(1, SampledJob::ns(time + 3.9), "thread:ready", {{"ready_ns", SampledJob::ns(2.9)}});
            for (int rank = 0; rank < job.size; ++rank)
                job.region(rank, "MPI_Alltoall", test_call, time + 0.5, time + (rank < 2 ? 4 : 1), job.operation());
            ++job.sequence;
            job.reduce({time + 5.0, time + 5.0, time + 2.0, time + 2.0, time + 2.0});
        }
        job.finalize(100);
        EXPECT_EQ(job.totals().jobs.at(0).diagnosis.delays.size(), lacks_core ? 0 : 1);
    }
}

// Ranks 0 and 1 share a core for 80 ms of each step. Rank 3 is slow, on a host that has a core for each rank.
TEST(Code, ACrowdedHostLimitsASavingOnlyByItsOwnWork) {
    SampledJob job{4, 2};
    job.steps(5, [&](int rank, double start) {
        const double end = job.run(rank, in_relax, start + (rank < 2 ? 40 : 0), rank < 2 ? 40 : rank == 2 ? 80 : 200);
        if (rank < 2) job.event(rank, SampledJob::ns(end), "thread:ready", {{"ready_ns", SampledJob::ns(40)}});
        return end;
    });
    const analysis::Delay delay = job.totals().jobs.at(0).diagnosis.delays.at(0);
    EXPECT_THAT(delay.parts.at(0).ranks, ElementsAre(3));
    EXPECT_EQ(delay.saving_ns, SampledJob::ns(5 * 120));
}

TEST(Code, AnIdleRankIsNoMeasureOfOneThatLacksACore) {
    for (const int slow_ms : {0, 30}) {
        SampledJob job{4};
        job.steps(5, [&](int rank, double start) {
            const int ready_ms = std::array{0, 4, 8, 0}[rank];
            const double end = start + (rank != 0 ? 80 : 0.01) + ready_ms + (rank == 2 ? slow_ms : 0);
            if (ready_ms != 0)
                job.event(rank, SampledJob::ns(end), "thread:ready", {{"ready_ns", SampledJob::ns(ready_ms)}});
            return end;
        });
        EXPECT_EQ(job.totals().jobs.at(0).diagnosis.delays.size(), slow_ms != 0 ? 1 : 0);
    }
}

// Rank 0 polls from 10 ms on for what comes at 100 ms.
Int128 wait_of_poller(double asleep_ms, bool goes_on) {
    SampledJob job{2};
    for (const int rank : {0, 1})
        job.region(rank, "MPI_Ibarrier", in_main, 10 + 90 * rank, 10 + 90 * rank, job.operation(1));
    job.region(0, "MPI_Test", test_call, 10, 10);
    job.event(0, SampledJob::ns(102), "mpi:polls",
              {{"count", 30},
               {"length_ns", SampledJob::ns(86)},
               {"age_ns", SampledJob::ns(3)},
               {"inside_ns", 0},
               {"asleep_ns", SampledJob::ns(asleep_ms)}});
    for (const int rank : {0, 1}) {
        const std::int64_t ns = SampledJob::ns(rank == 0 ? 102 : 100);
        job.event(rank, ns, "region_enter", {{"name", "MPI_Test"}, {"caller", test_call}});
        job.event(rank, ns, "mpi:collective_done", {{"request", 1}}).leave(rank, ns, "MPI_Test");
    }
    if (goes_on) job.region(0, "MPI_Test", test_call, 105, 105);
    job.finalize(105);
    return job.totals().jobs.at(0).ranks.at(0).wait_ns();
}

TEST(Code, SleepingBetweenPollsIsAWaitIfWhatTheyFindEndsTheLoop) {
    EXPECT_EQ(wait_of_poller(90, false), SampledJob::ns(90));
    EXPECT_EQ(wait_of_poller(90, true), 0);
    EXPECT_EQ(wait_of_poller(0, false), 0);
}

// Each thread works for its time, and then waits for the longest. With `is_cut`, all but the first never hear of the
// end.
double run_team(SampledJob& job, int rank, double start, const std::vector<double>& work, bool is_cut = false) {
    const double end = start + std::ranges::max(work);
    for (int thread = 0; thread < std::ssize(work); ++thread) {
        const int stream = rank + thread * second_thread;
        job.event(stream, SampledJob::ns(start), "region_enter",
                  {{"name", "omp parallel"}, {"caller", team_call}, {"team_size", std::ssize(work)}});
        job.enter(stream, SampledJob::ns(start + work[thread]), "omp barrier");
        if (is_cut && thread != 0) continue;
        job.leave(stream, SampledJob::ns(end), "omp barrier").leave(stream, SampledJob::ns(end), "omp parallel");
    }
    return end;
}

TEST(Code, IdleTimeIsRightWhenTeamsChangeAndWhenAProcessEndsAbruptly) {
    SampledJob job{1};
    const double end = run_team(job, 0, run_team(job, 0, 0, {300}), {100, 0, 0, 0}, true);
    job.finalize(end + 50);
    const analysis::ParallelRegionTotals region = job.totals().openmp.regions.at(0);
    EXPECT_EQ(region.runs, 2);
    EXPECT_EQ(region.ns, SampledJob::ns(400));
    EXPECT_EQ(region.idle_ns, SampledJob::ns(75));
    EXPECT_THAT(job.totals({.stream_ids = {{0, 0}}}).openmp.regions, testing::IsEmpty());
}

TEST(Code, WaitingForOtherThreadsIsNoPlaceOfItsOwn) {
    SampledJob job{2};
    job.steps(5, [&](int rank, double start) {
        return run_team(job, rank, start, rank == 0 ? std::vector{50.0, 50.0} : std::vector{39.0, 40.0});
    });
    EXPECT_EQ(job.first_cause().excess_ns, SampledJob::ns(50));
}

// After 20 ms alone, one thread of each rank works for 80 ms and the other for 40.
TEST(Code, IdleThreadsAreACauseAndCountInTheEfficiency) {
    SampledJob job{2};
    job.steps(5, [&](int rank, double start) { return run_team(job, rank, start + 20, {80, 40}); });
    const analysis::Totals totals = job.totals();
    const analysis::Delay& delay = totals.jobs.at(0).diagnosis.delays.at(0);
    EXPECT_EQ(delay.parts.at(0).place, "main > omp parallel at app.c:44");
    EXPECT_THAT(delay.parts[0].ranks, ElementsAre(0, 1));
    EXPECT_EQ(delay.saving_ns, SampledJob::ns(100));
    const analysis::OpenMpEfficiency efficiency = totals.openmp.efficiency.value();
    EXPECT_DOUBLE_EQ(efficiency.overall, 0.7);
    EXPECT_DOUBLE_EQ(efficiency.serial, 0.9);
    EXPECT_EQ(totals.openmp.regions.at(0).idle_ns, SampledJob::ns(100));
}

TEST(Code, NamesAreBrief) {
    const std::pair<const char*, const char*> names[] = {
        {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
        {"_ZNK4Grid2atEi.isra.0", "Grid::at"},
        {"_Z5solveIdLi3EESt6vectorIT_SaIS1_EES1_", "solve<double, 3>"},
        {"_ZN12_GLOBAL__N_16kernelEv", "kernel"},
        {"_ZN6MatrixclEii", "Matrix::operator()"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
        {"__fft_scalar_MOD_cft_1z.constprop.0", "fft_scalar::cft_1z"},
        {"fft_scalar_mp_cft_1z_", "fft_scalar::cft_1z"},
        {"_QMfft_scalarPcft_1z", "fft_scalar::cft_1z"},
        {"zgemm_", "zgemm"},
        {"solve._omp_fn.0", "solve._omp_fn.0"}};
    for (const auto& [symbol, name] : names) EXPECT_EQ(symbols::brief(symbols::demangled(symbol)), name);
    EXPECT_EQ(inspect::short_place("a > b > c > d > e > f at x.c:1, between X and Y in a > b > c > d"),
              "... > c > d > e > f at x.c:1, between X and Y in ... > c > d");
}

// LTTng gives the vDSO no size and says that it is not relocated, as for a program that is not.
TEST(Code, TheVdsoTakesNoFunctionOfAProgram) {
    const auto object = [](const char* path, std::int64_t base, std::int64_t size) {
        return ScriptedEvent{0,
                             1,
                             "lttng_ust_statedump:bin_info",
                             {{"context.vtid", 1}, {"baddr", base}, {"memsz", size}, {"path", path}, {"is_pic", 0}}};
    };
    const std::vector<ScriptedEvent::Field> frame{{"context.vtid", 1}, {"addr", 0x401130}};
    const SampleTrace trace{scripted_trace({object("/gone/app", 0x400000, 0x5000),
                                            object("[linux-vdso.so.1]", 0x7FFC00000000, 0),
                                            {0, 2, "lttng_ust_cyg_profile:func_entry", frame},
                                            {0, 3, "lttng_ust_cyg_profile:func_exit", frame}})};
    Reader reader{trace.path()};
    EXPECT_EQ(analysis::add_up(reader, {}).spans.at(0).name.text, "app+0x401130");
}

}  // namespace
}  // namespace weft::test
