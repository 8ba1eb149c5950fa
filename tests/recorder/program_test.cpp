// `weft record` on programs without MPI.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "analysis/results/totals.hpp"
#include "support/manual.hpp"
#include "writer/helpers.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using analysis::FunctionTotals;
using analysis::Totals;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr double ns_in_ms = 1e6;

struct Program : WriterTest {
    Outcome shell(const std::string& script) const {
        return test::shell(scratch.path(), "set -e; " + script,
                           {"timeout", "300", "env", "S=" WEFT_SOURCE_DIR "/tests/recorder/programs",
                            "CC=gcc -O2 -g -fomit-frame-pointer -pthread -D_GNU_SOURCE " WEFT_SANITIZER_FLAG,
                            "ASAN_OPTIONS=detect_leaks=0"});
    }
    Outcome succeed(const std::string& script) const {
        Outcome outcome = shell(script);
        EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.out << outcome.err;
        return outcome;
    }
    static Totals totals_of(const fs::path& trace) {
        Reader reader{trace};
        Totals totals = analysis::add_up(reader, {});
        for (const Problem& problem : reader.problems()) ADD_FAILURE() << to_string(problem);
        return totals;
    }
};

FunctionTotals function_named(const Totals& totals, const std::string& name) {
    const auto found = std::ranges::find(totals.program.functions, name, &FunctionTotals::name);
    return found != totals.program.functions.end() ? *found : FunctionTotals{};
}

std::map<std::string, analysis::TreeNode> nodes_by_path(const Totals& totals) {
    std::map<std::string, analysis::TreeNode> nodes;
    std::vector<std::string> paths;
    for (const analysis::TreeNode& node : totals.tree) {
        paths.resize(node.depth);
        nodes[paths.emplace_back(paths.empty() ? node.name : paths.back() + ";" + node.name)] = node;
    }
    return nodes;
}

double ms_of(Int128 ns) { return static_cast<double>(ns) / ns_in_ms; }

// A sample stands for a tick, which may be 10 ms, and a busy machine leaves some out at a thread's end.
TEST_F(Program, SamplesGiveEachFunctionItsCpuTimeInEveryThreadAndChild) {
    const Outcome outcome = succeed("$CC $S/shares.c -o app; weft record -o trace -- ./app one 'and two'");
    EXPECT_THAT(outcome.err, ContainsRegex("^weft: traced 2 processes for .*\nweft: next, try: weft stats trace\n$"));
    const Totals totals = totals_of(folder);
    const auto nodes = nodes_by_path(totals);
    for (const auto& [path, ms] :
         {std::pair{"main;assemble;spin", 240}, {"relax;spin", 120}, {"main;smooth;spin", 120}}) {
        ASSERT_TRUE(nodes.contains(path)) << path << '\n' << shell("weft stats trace").out;
        EXPECT_NEAR(ms_of(nodes.at(path).times.inclusive_ns), ms, 50) << path;
    }
    const FunctionTotals inlined = function_named(totals, "spin");
    EXPECT_THAT(inlined.file, testing::EndsWith("/spin.h"));
    EXPECT_EQ(inlined.line, 12);
    EXPECT_THAT(shell("weft convert --to folded trace").out, ContainsRegex("main;assemble;spin [0-9]{9}\n"));

    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    ASSERT_EQ(totals.program.processes.size(), 2);
    EXPECT_EQ(totals.program.processes[0].command, "./app one and two");
    EXPECT_EQ(totals.program.processes[0].host, host.data());
    EXPECT_GT(totals.counters.at(0).least, 100'000);
    EXPECT_EQ(read_trace(folder).size(), totals.events);
}

TEST_F(Program, NamesOutliveTheProgramAndNeverComeFromAnotherBuild) {
    succeed("$CC $S/shares.c -o app; weft record -o trace -- ./app; weft convert --to ctf --output copy trace");
    const std::string before = shell("weft convert --to folded trace").out;
    ASSERT_THAT(before, HasSubstr("assemble"));
    succeed("cp -r trace bare; rm bare/.weft-symbols; touch -d tomorrow app");
    EXPECT_EQ(shell("weft convert --to folded bare").out, before);

    succeed("$CC -Dassemble=something_else $S/shares.c -o app; touch -d yesterday app");
    EXPECT_EQ(shell("weft convert --to folded trace").out, before);
    EXPECT_EQ(shell("weft convert --to folded copy").out, before);
    const Outcome bare = shell("weft stats bare");
    EXPECT_THAT(bare.out, testing::AllOf(HasSubstr("app+0x"), Not(HasSubstr("something_else"))));
    EXPECT_THAT(bare.err, HasSubstr("app: warning: this is another build than the traced one"));
}

TEST_F(Program, BehavesAsUntracedAHundredTimesAtTheHighestRate) {
    const std::string expected =
        succeed(R"(for name in first second; do $CC -shared -fPIC -DLIBRARY=$name $S/undisturbed.c -o $name.so; done
                   $CC $S/undisturbed.c -o app; ./app)")
            .out;
    ASSERT_EQ(expected,
              "0 interruptions, 0 strangers, 0 lost errors, 16 calls, statuses 3, cancelled 1, own handler 1, every "
              "1000 us\n");
    const Outcome outcome =
        succeed("weft record -o trace --sample-rate 10000 -- sh -c 'for turn in $(seq 100); do ./app || exit; done'");
    std::string hundredfold;
    for (int turn = 0; turn < 100; ++turn) hundredfold += expected;
    EXPECT_EQ(outcome.out, hundredfold);

    // The two libraries take turns at one address.
    const Totals totals = totals_of(folder);
    for (const char* name : {"allocate", "first", "second", "after_cancelling", "run_child"})
        EXPECT_GT(function_named(totals, name).inclusive_ns, 0) << name;
    EXPECT_EQ(totals.discarded_events, 0);
}

// AddressSanitizer cannot follow swapcontext(), and needs more stack.
#ifndef __SANITIZE_ADDRESS__
TEST_F(Program, ASampleNeedsNoRoomOnTheStacksOfTheProgram) {
    EXPECT_EQ(succeed("$CC $S/small_stacks.c -o app; weft record -o trace -- ./app").out,
              "0 changed bytes, 0 wrong answers\n");
    EXPECT_GT(ms_of(function_named(totals_of(folder), "in_coroutine").inclusive_ns), 50);
}
#endif

TEST_F(Program, TheCommandsOfTheManual) {
    const Outcome outcome = succeed("$CC $S/shares.c -o app; " + block_with("profiling.md", "-- ./app"));
    EXPECT_THAT(outcome.out, ContainsRegex("Samples stand for [0-9.]+ ms of CPU time"));
    EXPECT_THAT(read_file(scratch / "run.folded"), HasSubstr("main;assemble"));
    succeed("WEFT_EVENTS='-stack:*, -io:*, -process:start' weft record -o trace -- ./app secret");
    EXPECT_THAT(shell("weft print trace").out,
                testing::AllOf(HasSubstr("process:memory"), Not(HasSubstr("secret")), Not(HasSubstr("stack:"))));
}

TEST_F(Program, TheRateIsAnOption) {
    succeed("$CC $S/shares.c -o app; weft record -o trace --sample-rate OFF -- ./app");
    EXPECT_EQ(totals_of(folder).program.samples, 0);
    succeed("WEFT_SAMPLE_RATE=' 20 Hz' weft record -o seldom -- ./app");
    EXPECT_THAT(totals_of(scratch / "seldom").program.samples, testing::AllOf(testing::Ge(6), testing::Le(16)));
    const Outcome refused = shell("weft record -o never --sample-rate fast -- ./app");
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("samples a second from 0 to 10000, and not `fast`"));
}

TEST_F(Program, EveryByteOfAFileIsCountedAndALongCallIsARegion) {
    EXPECT_EQ(succeed("$CC $S/files.c -o app; weft record -o trace -- ./app | cat").out, "101838\n");
    EXPECT_EQ(fs::status(scratch / "plain").permissions() & fs::perms::owner_all,
              fs::perms::owner_read | fs::perms::owner_write);
    const Totals totals = totals_of(folder);
    std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> bytes;
    for (const analysis::FileUse& file : totals.program.files) {
        if (file.read_bytes + file.written_bytes == 0) continue;
        bytes[fs::path{file.path}.lexically_relative(fs::canonical(scratch.path()))] = {file.read_bytes,
                                                                                        file.written_bytes};
        EXPECT_TRUE(!file.path.ends_with("/plain") || file.calls == 103) << file.calls;
    }
    EXPECT_EQ(bytes, (decltype(bytes){{"plain", {300, 100'000}},
                                      {"other", {0, 11}},
                                      {"copy", {0, 500}},
                                      {"source", {500, 1000}},
                                      {"slow", {7, 7}},
                                      {"text", {0, 10'000}}}));
    const auto nodes = nodes_by_path(totals);
    Int128 slow_ns = 0;
    for (const char* path : {"main;read_slowly;open", "main;read_slowly;read"})
        slow_ns += nodes.contains(path) ? nodes.at(path).times.inclusive_ns : 0;
    EXPECT_GT(ms_of(slow_ns), 1);
}

TEST_F(Program, OpenMpHasRegionsAndIdleTimeWithOmptAndElseAdvice) {
    const Outcome sampled = succeed("$CC -fopenmp $S/teams.c -o app; weft record -o sampled -- ./app");
    EXPECT_THAT(sampled.err, HasSubstr("LD_PRELOAD=libomp.so.5"));
    const Outcome traced = succeed("KMP_BLOCKTIME=0 weft record -o trace -- env LD_PRELOAD=libomp.so.5 ./app");
    EXPECT_THAT(traced.err, Not(HasSubstr("libomp")));

    const Totals totals = totals_of(folder);
    ASSERT_EQ(totals.openmp.regions.size(), 2);
    const analysis::ParallelRegionTotals& region = totals.openmp.regions[0];
    EXPECT_THAT(region.place, testing::StartsWith("main > uneven > omp parallel at teams.c:"));
    EXPECT_EQ(region.runs, 3);
    EXPECT_EQ(region.threads, 4);
    EXPECT_GE(ms_of(region.ns), 120);
    EXPECT_GT(region.idle_ns, region.ns / 3);
    EXPECT_GE(ms_of(region.ns - region.idle_ns), 120 / 4);
    // The runtime tells the other threads of a region's end only after the sleep that follows it.
    EXPECT_LT(region.ns, totals.times->high - totals.times->low - 300'000'000);
    std::map<std::string, std::uint64_t> calls;
    for (const analysis::SpanTotals& span : totals.spans) calls[span.name.text] = span.times.calls;
    EXPECT_EQ(calls["omp parallel"], 16);
    EXPECT_EQ(calls["omp loop"], 4);
    EXPECT_EQ(calls["omp task"], 8);
    EXPECT_THAT(shell("weft stats trace").out, HasSubstr("1. The threads share main > uneven > omp parallel at"));
}

TEST_F(Program, ASampleCostsTheProgramNoEventWithAGivenTime) {
    succeed(
        fmt::format("$CC -I $WEFT/include $S/given_times.c -L {0}/lib -Wl,-rpath,{0}/lib -lweft-writer -o app; "
                    "weft record -o trace -- ./app",
                    WEFT_BINARY_DIR));
    EXPECT_EQ(std::ranges::count(read_trace(folder), "late", &Printed::name), 1);
}

}  // namespace
}  // namespace weft::test
