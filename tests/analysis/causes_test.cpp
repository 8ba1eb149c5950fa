// Waits, blame and savings in small jobs whose answers can be worked out by hand. Times are in milliseconds.
#include <gmock/gmock.h>

#include <cmath>

#include "analysis/random_job.hpp"
#include "analysis/results/totals.hpp"
#include "inspect/findings.hpp"

namespace weft::test {
namespace {

using analysis::JobTotals;
using analysis::RankTotals;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Fields = ScriptedJob::Fields;
using Events = std::vector<std::pair<std::string, Fields>>;

constexpr std::int64_t ms = 1'000'000;
constexpr int large = 1 << 20;
enum { post, start, complete, wait, lock_exclusive, lock_shared, unlock };

std::uint64_t ns_of(double time) { return static_cast<std::uint64_t>(std::llround(time * ms)); }

// All ranks return from MPI_Init at 0.
struct Script : ScriptedJob {
    explicit Script(int count) : size(count) {
        for (int rank = 0; rank < size; ++rank) call(rank, "MPI_Init", 0, 0);
    }

    void call(int stream, const std::string& name, double begin, double end, const Events& first = {},
              const Events& last = {}) {
        enter(stream, ns_of(begin), name);
        for (const auto& [event_name, fields] : first) event(stream, ns_of(begin), event_name, fields);
        for (const auto& [event_name, fields] : last) event(stream, ns_of(end), event_name, fields);
        leave(stream, ns_of(end), name);
    }
    void send(int stream, double time, int to, int tag = 0) {
        call(stream, "MPI_Send", time, time, {{"mpi:send", envelope(to, tag)}});
    }
    void receive(int stream, double begin, double end, int from, int tag = 0) {
        call(stream, "MPI_Recv", begin, end, {{"mpi:post", envelope(from, tag)}},
             {{"mpi:receive", envelope(from, tag)}});
    }
    Events arrival(int pattern, int root = -1, int request = 0) const {
        return {{"mpi:collective",
                 {{"comm", 1},
                  {"sequence", sequence},
                  {"pattern", pattern},
                  {"root", root},
                  {"size", size},
                  {"request", request}}}};
    }
    // Each rank leaves at its time in `ends`, or else with the last arrival.
    void all(const std::string& name, const std::vector<double>& begins, const std::vector<double>& ends = {},
             int pattern = all_to_all, int root = -1) {
        for (int rank = 0; rank < size; ++rank)
            call(rank, name, begins[rank], ends.empty() ? std::ranges::max(begins) : ends[rank],
                 arrival(pattern, root));
        ++sequence;
    }
    void epoch(int rank, const std::string& name, double begin, double end, int step, int peer) {
        call(rank, name, begin, end, {{"mpi:epoch", {{"comm", 7}, {"peer", peer}, {"step", step}}}});
    }
    void polls(int rank, double begin, double end, double inside) {
        event(rank, ns_of(end), "mpi:polls",
              {{"count", 1000},
               {"length_ns", static_cast<std::int64_t>(ns_of(end - begin))},
               {"age_ns", 0},
               {"inside_ns", static_cast<std::int64_t>(ns_of(inside))}});
    }
    void finalize(const std::vector<double>& times) {
        for (int rank = 0; rank < size; ++rank) call(rank, "MPI_Finalize", times[rank], std::ranges::max(times) + 1);
    }

    JobTotals totals(const Selection& selection = {}) const {
        const SampleTrace trace{files()};
        Reader reader{trace.path()};
        reader.select(selection);
        return analysis::add_up(reader, {}).jobs.at(0);
    }

    int size, sequence = 0;
};

JobTotals run(const Program& program) {
    Script job{0};
    simulate(program, instant_network, &job);
    return job.totals();
}

// To a tenth of a millisecond.
template <class Member>
std::vector<double> by_rank(const JobTotals& job, Member member) {
    std::vector<double> times;
    times.reserve(job.ranks.size());
    for (const RankTotals& rank : job.ranks)
        times.push_back(std::round(static_cast<double>(std::invoke(member, rank)) / 1e5) / 10);
    return times;
}
std::vector<double> waits(const JobTotals& job) { return by_rank(job, &RankTotals::wait_ns); }
std::vector<double> blame(const JobTotals& job) { return by_rank(job, &RankTotals::caused_ns); }
double saving(const JobTotals& job) { return static_cast<double>(job.diagnosis.delays.at(0).saving_ns) / ms; }
const analysis::Delay::Part& first_cause(const JobTotals& job) { return job.diagnosis.delays.at(0).parts.at(0); }

TEST(Blame, IsSharedAmongThoseWhoAreStillMissing) {
    Script job{4};
    job.all("MPI_Allreduce", {50, 50, 150, 250});
    job.finalize({250, 250, 250, 250});
    const JobTotals totals = job.totals();
    EXPECT_THAT(waits(totals), ElementsAre(200, 200, 100, 0));
    EXPECT_THAT(blame(totals), ElementsAre(0, 0, 100, 400));
    EXPECT_THAT(first_cause(totals).ranks, ElementsAre(2, 3));
    EXPECT_EQ(saving(totals), 200);
}

TEST(Blame, GoesToTheExcessAndToTheWaitsOfALateRank) {
    Script job{3};
    job.send(0, 70, 1);
    job.receive(1, 10, 70, 0);
    job.send(1, 100, 2);
    job.receive(2, 10, 100, 1);
    EXPECT_THAT(blame(job.totals()), ElementsAre(60 + 60, 30, 0));
}

TEST(Blame, OfARangeOrAStreamKeepsItsCauses) {
    Script job{3};
    job.send(0, 70, 1);
    job.receive(1, 10, 70, 0);
    job.send(1, 170, 2);
    job.receive(2, 110, 170, 1);
    EXPECT_THAT(blame(job.totals({.begin_ns = 150 * ms})), ElementsAre(20, 0, 0));
    const JobTotals of_stream = job.totals({.stream_ids = {{2, 2}}});
    EXPECT_THAT(blame(of_stream), ElementsAre(60, 0));
    EXPECT_EQ(of_stream.ranks.at(0).number, 0);
}

TEST(Blame, FollowsAWaveThroughAnyNumberOfRanks) {
    constexpr int size = 600;
    Script job{size};
    for (int rank = 0; rank < size; ++rank) {
        if (rank > 0) job.receive(rank, 0, 100, rank - 1);
        if (rank + 1 < size) job.send(rank, 100, rank + 1);
    }
    EXPECT_EQ(blame(job.totals())[0], 100 * (size - 1));
}

TEST(Causes, AreTheRegionThatDiffersAndNotTheLargest) {
    Program program{3};
    for (int rank = 0; rank < 3; ++rank) {
        for (int step = 0; step < 4; ++step) {
            program.work(rank, 150 * ms, "assemble");
            program.work(rank, (rank == 1 ? 120 : 20) * ms, "relax");
            program.all_reduce(rank);
        }
    }
    const JobTotals totals = run(program);
    ASSERT_EQ(totals.diagnosis.delays.size(), 1);
    EXPECT_EQ(inspect::first_finding(totals),
              "Rank 1 is slow in relax, between MPI_Allreduce and MPI_Allreduce: it takes 480.000 ms there, 400.000 ms "
              "more than the ranks that wait. Mending that would save 400.000 ms, 37% of the run.");
}

TEST(Causes, ThatHideEachOtherAreOne) {
    Program program{4};
    for (int rank = 0; rank < 4; ++rank) {
        program.work(rank, (rank == 1 ? 110 : 10) * ms, "read");
        program.work(rank, (rank == 2 ? 110 : 10) * ms, "solve");
        program.all_reduce(rank);
    }
    const JobTotals totals = run(program);
    EXPECT_EQ(totals.diagnosis.delays.at(0).parts.size(), 2);
    EXPECT_EQ(saving(totals), 100);
}

TEST(Causes, AreNotTheWorkThatAnIdleRankLacks) {
    for (const std::int64_t slow_ms : {80, 120}) {
        Program program{4};
        for (int rank = 0; rank < 4; ++rank) {
            for (int step = 0; step < 5; ++step) {
                program.work(rank, rank == 0 ? 1000 : (rank == 1 ? slow_ms : 80) * ms);
                program.all_reduce(rank);
            }
        }
        const JobTotals totals = run(program);
        if (slow_ms == 80) {
            EXPECT_THAT(inspect::first_finding(totals), HasSubstr("some ranks have little to do"));
        } else {
            EXPECT_THAT(first_cause(totals).ranks, ElementsAre(1));
            EXPECT_EQ(saving(totals), 200);
            EXPECT_THAT(blame(totals), ElementsAre(0, 1000, 0, 0));
        }
    }
}

TEST(Causes, AreNotTheTurnsOfRanksThatWorkOneAfterTheOther) {
    for (const std::int64_t slow_ms : {40, 60}) {
        Program program{2};
        for (int step = 0; step < 6; ++step) {
            program.work(0, 40 * ms);
            program.send(0, 1, 0);
            program.receive(0, 1, 0);
            program.receive(1, 0, 0);
            program.work(1, slow_ms * ms);
            program.send(1, 0, 0);
        }
        const JobTotals totals = run(program);
        if (slow_ms == 40) {
            EXPECT_THAT(inspect::first_finding(totals), HasSubstr("ranks work one after the other"));
        } else {
            EXPECT_THAT(saving(totals), DoubleNear(120, 1));
        }
    }
}

TEST(Causes, IncludeARankThatIsALittleSlowEverywhere) {
    Program program{3};
    for (int rank = 0; rank < 3; ++rank) {
        for (int kernel = 0; kernel < 60; ++kernel) {
            program.work(rank, (rank == 1 ? 8 : 4) * ms, "kernel " + std::to_string(kernel));
            program.all_reduce(rank);
        }
    }
    const JobTotals totals = run(program);
    EXPECT_EQ(first_cause(totals).place, "all code between MPI calls");
    EXPECT_THAT(first_cause(totals).ranks, ElementsAre(1));
    EXPECT_EQ(saving(totals), 240);
}

TEST(Causes, IncludeSlowRanksWhoseNeighboursAreSlowToo) {
    Program program{6};
    for (int rank = 0; rank < 6; ++rank) {
        for (int step = 0; step < 6; ++step) {
            program.work(rank, (rank != 5 ? 100 : 40) * ms);
            program.exchange(rank, (rank + 1) % 6, (rank + 5) % 6, 0, 8);
            program.exchange(rank, (rank + 5) % 6, (rank + 1) % 6, 0, 8);
        }
    }
    const JobTotals totals = run(program);
    EXPECT_THAT(first_cause(totals).ranks, ElementsAre(0, 1, 2, 3, 4));
    EXPECT_EQ(saving(totals), 360);
    EXPECT_THAT(inspect::first_finding(totals),
                HasSubstr("Spreading that work evenly instead would save about 60.000 ms"));
}

TEST(Causes, IncludeAllRanksOnASlope) {
    for (const int ranks : {4, 6, 8, 16}) {
        Script job{ranks};
        std::vector<double> arrivals(ranks);
        for (int step = 0; step < 20; ++step) {
            for (int rank = 0; rank < ranks; ++rank) arrivals[rank] = 30 * step + 10 + 20.0 * rank / (ranks - 1);
            job.all("MPI_Allreduce", arrivals);
        }
        job.finalize(std::vector<double>(ranks, 600));
        const JobTotals totals = job.totals();
        EXPECT_EQ(std::ssize(first_cause(totals).ranks), ranks - 1);
        EXPECT_NEAR(saving(totals), 400, 1) << ranks;
        EXPECT_NEAR(static_cast<double>(totals.diagnosis.delays[0].even_saving_ns) / ms, 200, 1) << ranks;
    }
}

TEST(Causes, OfARangeHaveOnlyTheRanksThatAreSlowInIt) {
    Program program{4};
    for (int rank = 0; rank < 4; ++rank) {
        for (int step = 0; step < 8; ++step) {
            program.work(rank, (rank == 1 + step / 4 ? 100 : 40) * ms);
            program.all_reduce(rank);
        }
    }
    Script job{0};
    simulate(program, instant_network, &job);
    const JobTotals totals = job.totals({.begin_ns = 401 * ms});
    EXPECT_THAT(first_cause(totals).ranks, ElementsAre(2));
    EXPECT_THAT(saving(totals), DoubleNear(240, 1));
}

TEST(Causes, AreNotFoundInNoise) {
    Script job{3};
    job.all("MPI_Allreduce", {250, 251, 250.5});
    job.all("MPI_Allreduce", {502, 501, 501.5});
    job.finalize({502, 502, 502});
    EXPECT_THAT(job.totals().diagnosis.delays, IsEmpty());
    EXPECT_THAT(inspect::findings_text(job.totals(), false), HasSubstr("Nothing is worth mending"));
}

TEST(Waits, InMpiFinalizeLastUntilTheLastRankComes) {
    Script job{3};
    job.all("MPI_Barrier", {0, 0, 0});
    job.finalize({100, 1000, 100});
    const JobTotals totals = job.totals();
    EXPECT_THAT(waits(totals), ElementsAre(900, 0, 900));
    EXPECT_THAT(by_rank(totals, &RankTotals::run_ns), ElementsAre(1000, 1000, 1000));
    EXPECT_THAT(blame(totals), ElementsAre(0, 1800, 0));
    EXPECT_EQ(saving(totals), 900);
}

TEST(Waits, ForANonBlockingSendAreForItsReceiver) {
    Script job{2};
    job.call(0, "MPI_Isend", 0, 0, {{"mpi:send", Script::envelope(1, 0, 5, large)}});
    job.call(0, "MPI_Wait", 10, 101, {}, {{"mpi:send_done", {{"request", 5}}}});
    job.receive(1, 100, 101, 0);
    EXPECT_THAT(waits(job.totals()), ElementsAre(90, 0));
}

TEST(Waits, LastUntilTheOtherEndIsInMpiIfDataMovesOnlyThen) {
    Script job{2};
    job.call(0, "MPI_Isend", 0, 0, {{"mpi:send", Script::envelope(1, 0, 5, large)}});
    job.call(0, "MPI_Wait", 100, 101, {}, {{"mpi:send_done", {{"request", 5}}}});
    job.receive(1, 10, 101, 0);
    EXPECT_THAT(waits(job.totals()), ElementsAre(0, 90));
}

TEST(Waits, AreNotForTheReceiverOfASmallSendBesideALateMessage) {
    Script job{3};
    job.call(0, "MPI_Sendrecv", 0, 100, {{"mpi:send", Script::envelope(1, 0)}, {"mpi:post", Script::envelope(2, 0)}},
             {{"mpi:receive", Script::envelope(2, 0)}});
    job.receive(1, 90, 90, 0);
    job.send(2, 100, 0);
    EXPECT_THAT(blame(job.totals()), ElementsAre(0, 0, 100));
}

TEST(Waits, OfRootedOperationsGoBothWays) {
    Script gather{3}, scatter{3}, eager{3};
    gather.all("MPI_Gather", {200, 50, 50}, {}, Script::all_to_one, 0);
    EXPECT_THAT(blame(gather.totals()), ElementsAre(300, 0, 0));
    scatter.all("MPI_Scatter", {50, 50, 200}, {200, 50, 200}, Script::one_to_all, 0);
    EXPECT_THAT(blame(scatter.totals()), ElementsAre(0, 0, 150));
    eager.all("MPI_Gather", {200, 50, 50}, {200, 50, 50}, Script::all_to_one, 0);
    EXPECT_THAT(waits(eager.totals()), ElementsAre(0, 0, 0));
}

TEST(Waits, OfANeighbourhoodAreOnlyForNeighbours) {
    constexpr int neighbours = 5;
    Script job{4};
    for (int rank = 0; rank < 4; ++rank)
        job.event(rank, 0, "mpi:neighbour", {{"comm", 1}, {"peer", rank ^ 1}, {"is_source", 1}});
    job.all("MPI_Neighbor_alltoall", {0, 100, 0, 99}, {100, 100, 100, 100}, neighbours);
    EXPECT_THAT(blame(job.totals()), ElementsAre(0, 100, 0, 99));
}

TEST(Waits, ForANonBlockingCollectiveBeginWithTheCallThatCompletesIt) {
    Script job{2};
    for (int rank = 0; rank < 2; ++rank) {
        job.call(rank, "MPI_Ibarrier", 100.0 * rank, 100.0 * rank, job.arrival(Script::all_to_all, -1, 3));
        job.call(rank, "MPI_Wait", rank == 0 ? 30 : 100, 100, {}, {{"mpi:collective_done", {{"request", 3}}}});
    }
    EXPECT_THAT(waits(job.totals()), ElementsAre(70, 0));
}

TEST(Waits, ForANonBlockingCollectiveLastWhileAMemberStaysOutOfMpi) {
    Script job{2};
    for (int rank = 0; rank < 2; ++rank) {
        job.call(rank, "MPI_Iallreduce", 0, 0, job.arrival(Script::all_to_all, -1, 3));
        job.call(rank, "MPI_Wait", rank == 0 ? 30 : 100, 100.1, {}, {{"mpi:collective_done", {{"request", 3}}}});
    }
    EXPECT_THAT(blame(job.totals()), ElementsAre(0, 70));
}

TEST(Waits, ForBuffersAreForTheReceiverThatEmptiesThem) {
    Script detaching{2}, flooding{2};
    detaching.call(0, "MPI_Bsend", 0, 1, {{"mpi:send", Script::envelope(1, 0, 0, large)}});
    detaching.call(0, "MPI_Buffer_detach", 10, 101);
    detaching.receive(1, 100, 101, 0);
    EXPECT_THAT(blame(detaching.totals()), ElementsAre(0, 90));
    flooding.send(0, 0, 1);
    flooding.call(0, "MPI_Send", 10, 101, {{"mpi:send", Script::envelope(1, 0)}});
    flooding.receive(1, 100, 102, 0);
    flooding.receive(1, 103, 104, 0);
    EXPECT_THAT(blame(flooding.totals()), ElementsAre(0, 90));
}

TEST(Waits, OfEpochsAreForThePostAndTheCompletion) {
    Script job{2};
    job.epoch(0, "MPI_Win_start", 0, 0, start, 1);
    job.epoch(0, "MPI_Win_complete", 10, 60.5, complete, 1);
    job.epoch(1, "MPI_Win_post", 60, 60, post, 0);
    job.epoch(1, "MPI_Win_wait", 60, 61, wait, 0);
    job.epoch(1, "MPI_Win_post", 61, 61, post, 0);
    job.epoch(1, "MPI_Win_wait", 70, 200, wait, 0);
    job.epoch(0, "MPI_Win_start", 100, 100, start, 1);
    job.epoch(0, "MPI_Win_complete", 200, 200, complete, 1);
    EXPECT_THAT(waits(job.totals()), ElementsAre(50, 130));
}

TEST(Waits, ForALockAreForItsHolder) {
    for (const int first_mode : {lock_exclusive, lock_shared}) {
        Script job{3};
        job.epoch(1, "MPI_Win_lock", 0, 0, first_mode, 0);
        job.epoch(1, "MPI_Win_unlock", 100, 100, unlock, 0);
        job.epoch(2, "MPI_Win_lock", 10, 101, lock_shared, 0);
        EXPECT_THAT(blame(job.totals()), ElementsAre(0, first_mode == lock_exclusive ? 90 : 0, 0));
    }
}

TEST(Waits, InALoopOfPollsAreOneButPollsBetweenWorkAreNone) {
    for (const double inside : {80.0, 1.0}) {
        Script job{2};
        job.post(0, 0, 1, 0, 4);
        job.call(0, "MPI_Test", 10, 10);
        job.polls(0, 10, 100, inside);
        job.call(0, "MPI_Test", 100, 100, {}, {{"mpi:receive", Script::envelope(1, 0, 4)}});
        job.send(1, 100, 0);
        const JobTotals totals = job.totals();
        EXPECT_THAT(waits(totals), ElementsAre(inside > 1 ? 90 : 0, 0));
        EXPECT_THAT(by_rank(totals, &RankTotals::mpi_ns), ElementsAre(inside > 1 ? 90 : 1, 0));
    }
}

TEST(Waits, InALoopOfProbesAreForTheMessageThatIsThenReceived) {
    Script job{2};
    job.call(0, "MPI_Iprobe", 10, 10);
    job.polls(0, 10, 100, 80);
    job.call(0, "MPI_Iprobe", 100, 100);
    job.receive(0, 100.01, 100.01, 1);
    job.send(1, 100, 0);
    EXPECT_THAT(waits(job.totals()), ElementsAre(90, 0));
}

TEST(Waits, InACallbackAreFoundAndItsWorkIsWork) {
    Script job{2};
    for (int rank = 0; rank < 2; ++rank) job.enter(rank, 0, "MPI_Comm_free");
    job.all("MPI_Allreduce", {300, 700});
    for (int rank = 0; rank < 2; ++rank) job.leave(rank, 700 * ms, "MPI_Comm_free");
    const JobTotals totals = job.totals();
    EXPECT_THAT(by_rank(totals, &RankTotals::mpi_ns), ElementsAre(400, 0));
    EXPECT_EQ(first_cause(totals).place, "MPI_Comm_free, between MPI_Comm_free and MPI_Allreduce");
}

TEST(Threads, ThatListenDelayNobody) {
    Script job{2};
    job.receive(second_thread + 1, 0, 150, 0);
    job.all("MPI_Barrier", {50, 150});
    job.send(0, 150, 1);
    job.finalize({150, 150});
    const JobTotals totals = job.totals();
    EXPECT_THAT(waits(totals), ElementsAre(100, 0));
    EXPECT_THAT(blame(totals), ElementsAre(0, 100));
    EXPECT_EQ(saving(totals), 100);
}

TEST(Threads, ThatTakeTurnsPassBlameOn) {
    Script job{3};
    job.send(second_thread + 1, 0, 0, 1);
    job.receive(0, 0, 0, 1, 1);
    job.receive(second_thread + 1, 0, 100, 0);
    job.send(0, 100, 1);
    job.send(1, 100, 2);
    job.receive(2, 0, 100, 1);
    EXPECT_THAT(blame(job.totals()), ElementsAre(200, 0, 0));
}

TEST(Threads, ThatRunSideBySideKeepTheirOwnWaits) {
    Script job{2};
    for (int step = 1; step <= 4; ++step) {
        for (const int thread : {0, second_thread}) {
            const double sent = step * (thread == 0 ? 40 : 100);
            job.send(thread + 1, sent, 0, thread);
            job.receive(thread, thread == 0 ? sent : sent - 60, sent, 1, thread);
        }
    }
    const JobTotals totals = job.totals();
    EXPECT_THAT(waits(totals), ElementsAre(240, 0));
    EXPECT_THAT(blame(totals), ElementsAre(0, 240));
}

TEST(Pauses, AreNoPartOfTheRunAndTakeNoBlame) {
    Script job{2};
    for (int rank = 0; rank < 2; ++rank)
        job.event(rank, 0, "mpi:pause", {}).event(rank, (rank == 0 ? 500 : 510) * ms, "mpi:resume", {});
    job.all("MPI_Barrier", {600, 810});
    job.finalize({810, 810});
    const JobTotals totals = job.totals();
    EXPECT_THAT(by_rank(totals, &RankTotals::run_ns), ElementsAre(310, 300));
    EXPECT_THAT(blame(totals), ElementsAre(0, 200));
    EXPECT_EQ(totals.diagnosis.lacking_ns, 10 * ms);
    EXPECT_EQ(saving(totals), 200);
}

TEST(Operations, ThatLackAMemberAreUnexplained) {
    Script job{3};
    for (int rank = 0; rank < 2; ++rank)
        job.call(rank, "MPI_Barrier", 50.0 * rank, 100, job.arrival(Script::all_to_all));
    const JobTotals totals = job.totals();
    EXPECT_THAT(waits(totals), ElementsAre(0, 0, 0));
    EXPECT_THAT(by_rank(totals, &RankTotals::unexplained_ns), ElementsAre(100, 50, 0));
    EXPECT_THAT(inspect::findings_text(totals, false), HasSubstr("100% is unexplained"));
}

TEST(Clocks, ThatDisagreeALittleLoseNoWait) {
    Script job{2};
    job.all("MPI_Barrier", {0, 100.02}, {100, 100.03});
    EXPECT_THAT(waits(job.totals()), ElementsAre(100, 0));
    EXPECT_THAT(blame(job.totals()), ElementsAre(0, 100));
}

// Each rank is compared with each other, over stretches that have to be sampled.
TEST(LargeJobs, AnAllToAllOfSingleMessagesIsAnalysedWhole) {
    constexpr int size = 200, slow = 77;
    Program program{size};
    for (int rank = 0; rank < size; ++rank) {
        program.work(rank, ms * 20 + std::uint64_t{100} * rank, "pack");
        program.work(rank, (rank == slow ? 110 : 10) * ms, "solve");
        for (int other = 1; other < size; ++other) program.start_receive(rank, (rank + other) % size, 0);
        for (int other = 1; other < size; ++other) program.start_send(rank, (rank + size - other) % size, 0, 8);
        program.wait_all(rank);
    }
    Script job{0};
    simulate(program, {}, &job);
    const JobTotals totals = job.totals();
    EXPECT_EQ(totals.matched, size * (size - 1));
    EXPECT_THAT(blame(totals)[slow], DoubleNear(100 * (size - 1), 20));
    EXPECT_THAT(first_cause(totals).place, testing::StartsWith("solve"));
    EXPECT_THAT(saving(totals), DoubleNear(100, 0.5));
}

TEST(LargeJobs, GiveTheSameFromAFileAsFromMemory) {
    Script job{0};
    simulate(RandomJob{2, 64}.program(), {}, &job);
    const SampleTrace trace{job.files()};
    Reader reader{trace.path()};
    analysis::JobAdder adder{catalog_of(reader)};
    analysis::Timeline timeline{pass_of(reader), {}, adder, {.waits = true, .graph_budget_bytes = 0}};
    timeline.run([](const EventView& /*event*/, bool /*is_edge*/) {});
    const JobTotals from_file = adder.totals(timeline).at(0), from_memory = job.totals();
    EXPECT_EQ(blame(from_file), blame(from_memory));
    EXPECT_EQ(saving(from_file), saving(from_memory));
}

}  // namespace
}  // namespace weft::test
