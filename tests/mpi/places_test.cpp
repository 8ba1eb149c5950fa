// Where in the code a real job's calls and causes are.
#include <fmt/format.h>

#include "mpi/recording.hpp"

namespace weft::test {
namespace {

constexpr const char* build_places = "mpicc -O2 -g -w -fomit-frame-pointer $S/places.c -o places";

// By the names on its path, without those that the compiler is free to inline.
Calls calls_by_path(const analysis::Totals& totals, const std::string& call) {
    Calls calls;
    std::vector<std::string> path;
    for (const analysis::TreeNode& node : totals.tree) {
        path.resize(node.depth);
        if (node.name == call) calls[fmt::format("{}", fmt::join(path, " "))] += node.times.calls;
        path.push_back(node.name);
    }
    return calls;
}

TEST_P(Mpi, EachCallHasItsOwnPath) {
    prepare(build_places);
    ASSERT_EQ(record("mpirun -n 1 ./places paths").status, 0);
    const Traced trace{folder};
    EXPECT_EQ(calls_by_path(trace.totals, "MPI_Barrier"), (Calls{{"main take_paths from_left meet", 1000},
                                                                 {"main take_paths from_right meet", 3000},
                                                                 {"main take_paths with_array from_left meet", 3000}}));
    EXPECT_LT(std::ranges::find(trace.totals.by_name, "stack:frame", &analysis::NameCount::name)->events, 100);
    EXPECT_THAT(trace.totals.program.processes.at(0).library, HasSubstr(family == "mpich" ? "MPICH" : "Open MPI"));
}

TEST_F(OpenMpi, ACopyOfARangeKeepsThePaths) {
    prepare(build_places);
    ASSERT_EQ(record("mpirun -n 1 ./places paths").status, 0);
    const std::vector<Printed> events = read_trace(folder);
    prepare(fmt::format("rm places; weft convert --to ctf --output copy --begin {}ns trace",
                        events.at(events.size() / 2).ns));
    const Traced copy{scratch / "copy"};
    const analysis::Totals& totals = copy.totals;
    EXPECT_THAT(
        calls_by_path(totals, "MPI_Barrier"),
        testing::AllOf(testing::SizeIs(3), testing::Each(testing::Key(testing::StartsWith("main take_paths")))));
    EXPECT_EQ(totals.program.processes.size(), 1);
}

TEST_F(OpenMpi, AFlightRecorderKeepsThePaths) {
    prepare(build_places);
    ASSERT_EQ(record("env WEFT_MAX_SIZE=16K WEFT_WHEN_FULL=overwrite mpirun -n 1 ./places paths").status, 0);
    const Calls calls = calls_by_path(Traced{folder}.totals, "MPI_Barrier");
    ASSERT_EQ(calls.size(), 3);
    EXPECT_THAT(calls.at("main take_paths from_right meet"), testing::AllOf(testing::Gt(10), testing::Lt(1000)));
}

TEST_F(OpenMpi, ARankWhoseLastCallIsFarBackHasAPlaceInTheSummary) {
    prepare(build_places);
    EXPECT_THAT(record("env WEFT_MAX_SIZE=16K WEFT_WHEN_FULL=overwrite mpirun -n 1 ./places stuck").err,
                ContainsRegex("rank 0: (at work, long after any MPI call|after MPI_Init)"));
}

TEST_P(Mpi, FortranPathsHaveTheirModulesAndNoBinding) {
    prepare("mpifort -g -O0 $S/places.f90 -o places");
    ASSERT_EQ(record("mpirun -n 1 ./places").status, 0);
    EXPECT_EQ(calls_by_path(Traced{folder}.totals, "MPI_Barrier"), (Calls{{"main places solver::exchange", 1}}));
}

TEST_F(OpenMpi, ACauseIsTheFunctionThatDiffersAndNotTheLargest) {
    prepare(build_places);
    ASSERT_EQ(record("mpirun -n 2 ./places slow").status, 0);
    const Traced trace{folder};
    const analysis::Delay::Part& cause = trace.job().diagnosis.delays.at(0).parts.at(0);
    EXPECT_THAT(cause.ranks, testing::ElementsAre(1));
    EXPECT_THAT(cause.place, testing::StartsWith("main > be_slow > relax"));
    EXPECT_EQ(trace.job().waits.at(0).place, "main > be_slow > MPI_Allreduce at places.c:49");
}

TEST_P(Mpi, ARankThatSleepsBetweenPollsWaits) {
    prepare(build_places);
    ASSERT_EQ(record("mpirun -n 2 ./places doze").status, 0);
    const Traced trace{folder};
    EXPECT_EQ(trace.job().waits.at(0).call, "MPI_Test");
    EXPECT_EQ(trace.job().waits.at(0).cause, 1);
    EXPECT_GT(trace.job().waits.at(0).ns, 100'000'000);
}

TEST_P(Mpi, ValuesThatAreTooWideForTheUsualEventsAreKept) {
    prepare(build_places);
    ASSERT_EQ(record("mpirun -n 1 ./places wide").status, 0);
    const Traced trace{folder};
    trace.expect_all_matched(300);
    EXPECT_EQ(trace.messages.back().route.tag, 32'899);
    std::vector<Printed> posts = read_trace(folder);
    std::erase_if(posts, [](const Printed& event) { return event.name != "mpi:post"; });
    EXPECT_EQ(values(posts, "pending"), count_from(0, 300));
    EXPECT_EQ(values(posts, "tag"), count_from(32'600, 300));
    const std::string table =
        shell("weft convert --to csv --output tables --event mpi:post trace && cat tables/*.csv").out;
    EXPECT_THAT(table, testing::AllOf(HasSubstr(",32600,"), HasSubstr(",32899,")));
}

}  // namespace
}  // namespace weft::test
