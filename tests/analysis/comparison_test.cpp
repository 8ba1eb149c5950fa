// Changes between runs whose programs differ in a known way.
#include "analysis/results/comparison.hpp"

#include <gmock/gmock.h>

#include "analysis/random_job.hpp"

namespace weft::test {
namespace {

analysis::Totals totals_of(const Files& files) {
    const SampleTrace trace{files};
    Reader reader{trace.path()};
    return analysis::add_up(reader, {});
}

analysis::Totals totals_of(const Program& program) {
    ScriptedJob job;
    simulate(program, {}, &job);
    return totals_of(job.files());
}

TEST(Comparison, OfJobsAddsUpToTheChangeInRunTime) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        const Program before = RandomJob{seed, 16}.program(), after = RandomJob{seed + 100, 16}.program();
        Int128 sum_ns = 0;
        for (const auto& change : analysis::compare(totals_of(before), totals_of(after)).changes) sum_ns += change.ns();
        EXPECT_NEAR(static_cast<double>(sum_ns),
                    static_cast<double>(simulate(after, {})) - static_cast<double>(simulate(before, {})), 100)
            << seed;
    }
}

TEST(Comparison, OfMoreRanksShowsWhatScalesAndWhatDoesNot) {
    const auto on = [](int ranks) {
        Program program{ranks};
        for (int rank = 0; rank < ranks; ++rank) {
            program.work(rank, 800'000'000 / ranks, "solve");
            program.work(rank, 50'000'000, "output");
            program.all_reduce(rank);
        }
        return totals_of(program);
    };
    const analysis::Comparison comparison = analysis::compare(on(2), on(8));
    EXPECT_EQ(comparison.changes.at(0).place, "solve, between MPI_Init and MPI_Allreduce");
    EXPECT_EQ(comparison.changes.at(0).ns(), -300'000'000);
    EXPECT_EQ(comparison.changes.at(1).ns(), 0);
}

TEST(Comparison, OfOtherTracesGoesByCallPaths) {
    std::vector<ScriptedEvent> slower = uneven_steps();
    for (ScriptedEvent& event : slower) event.ns *= 2;
    const analysis::Comparison comparison =
        analysis::compare(totals_of(scripted_trace(uneven_steps(), true)), totals_of(scripted_trace(slower, true)));
    EXPECT_EQ(comparison.after.run_ns, 3'300'000);
    EXPECT_EQ(comparison.changes.at(0).place, "step > compute");
    EXPECT_EQ(comparison.changes.at(0).ns(), 800'000);
}

}  // namespace
}  // namespace weft::test
