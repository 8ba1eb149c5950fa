// Whose events and spans are, on traces whose answers are known by construction.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "analysis/results/totals.hpp"
#include "analysis/simulated_machine.hpp"
#include "inspect/stats.hpp"
#include "reader/scripted_job.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Script = std::vector<ScriptedEvent>;
using Task = std::pair<std::string, std::int64_t>;

const Task idle{"swapper", 0};

ScriptedEvent turn(std::uint64_t cpu, std::uint64_t ns, const Task& from, const Task& to, std::int64_t state = 1) {
    return {cpu,
            ns,
            "sched_switch",
            {{"prev_comm", from.first},
             {"prev_tid", from.second},
             {"prev_state", state},
             {"next_comm", to.first},
             {"next_tid", to.second}}};
}

ScriptedEvent function(std::uint64_t cpu, std::uint64_t ns, const std::string& edge,
                       std::vector<ScriptedEvent::Field> contexts) {
    contexts.emplace_back("addr", 16);
    return {cpu, ns, "lttng_ust_cyg_profile:func_" + edge, contexts};
}

Files traced_by(const std::string& tracer, const Script& script, const std::string& host = "box") {
    return scripted_trace(script, false, fmt::format(R"(hostname = "{}"; tracer_name = "lttng-{}";)", host, tracer),
                          host + '-' + tracer + '/');
}

Files operator+(Files some, Files others) {
    some.merge(others);
    return some;
}

struct Figured {
    explicit Figured(const Files& files) : trace(files), reader(trace.path()), totals(analysis::add_up(reader, {})) {}

    // Such as `box/sh[5] 40`.
    Lines running() const {
        Lines lines;
        for (const analysis::ThreadTotals& thread : totals.threads)
            lines.push_back(fmt::format("{}/{}[{}] {}", thread.host.value_or("?"), thread.name, thread.id.value_or(-1),
                                        thread.running_ns.value_or(-1)));
        return lines;
    }

    SampleTrace trace;
    Reader reader;
    analysis::Totals totals;
};

TEST(Threads, ThatRunAtTheStartOrTheEndHaveThatTime) {
    const Task hog{"hog", 20}, early{"early", 30};
    const Figured found{
        traced_by("modules", {{0, 0, "first"}, turn(1, 1, idle, hog), turn(2, 990, early, idle), {0, 1000, "last"}})};
    EXPECT_THAT(found.running(), ElementsAre("box/hog[20] 999", "box/early[30] 990"));
    EXPECT_EQ(found.totals.threads[0].ready_ns, std::nullopt);
}

TEST(Threads, OutliveAnExecButNotTheirDeath) {
    const Task shell{"sh", 5}, helper{"sh", 6}, packer{"packer", 5};
    const Figured found{
        traced_by("modules", {turn(0, 0, idle, shell),
                              turn(0, 10, shell, helper),
                              {0, 15, "sched_process_exec", {{"filename", "/bin/packer"}, {"tid", 5}, {"old_tid", 6}}},
                              {0, 45, "sched_process_exit", {{"tid", 5}}},
                              turn(0, 50, packer, idle, 64),
                              turn(0, 60, idle, packer),
                              turn(0, 67, packer, idle)})};
    EXPECT_THAT(found.running(), ElementsAre("box/packer[5] 40", "box/sh[5] 10", "box/packer[5] 7"));
}

TEST(Threads, LeadAProcessAfterAnExecAndAreAccountedForWithoutOne) {
    const Task shell{"sh", 5}, packer{"packer", 5}, stranger{"stranger", 9};
    for (const std::string id : {"tid", "pid"}) {
        const Figured found{traced_by("modules", {turn(0, 0, idle, shell),
                                                  {0, 15, "sched_process_exec", {{"filename", "/packer"}, {id, 5}}},
                                                  turn(0, 50, packer, stranger),
                                                  turn(0, 57, stranger, idle)})};
        ASSERT_EQ(found.totals.processes.size(), 1U) << id;
        EXPECT_EQ(found.totals.processes[0].id, 5);
        EXPECT_EQ(found.totals.processes[0].running_ns, 50);
        EXPECT_THAT(inspect::stats_text(found.totals, false),
                    HasSubstr("and 7 ns of 1 thread whose process the trace does not tell"));
    }
}

TEST(Threads, MayHaveIdsThatLinuxNeverGives) {
    for (const std::int64_t id : std::initializer_list<std::int64_t>{255, 256, (1 << 22) - 1, 1 << 22, INT64_MAX, -3}) {
        const Task first{"first", id}, second{"second", id};
        const Figured found{
            traced_by("modules", {turn(0, 0, idle, first), turn(0, 10, first, idle), turn(0, 20, idle, first),
                                  turn(0, 25, first, idle, 32), turn(0, 30, idle, second), turn(0, 31, second, idle)})};
        EXPECT_THAT(found.running(),
                    ElementsAre(fmt::format("box/first[{}] 15", id), fmt::format("box/second[{}] 1", id)));
    }
}

TEST(Threads, OfTwoContainersOrWithOnlyAPthreadIdStayApart) {
    using Fields = std::vector<ScriptedEvent::Field>;
    for (const auto& [a, b] : {std::pair{Fields{{"context.vtid", 1}, {"context.pid_ns", 71}},
                                         Fields{{"context.vtid", 1}, {"context.pid_ns", 72}}},
                               {Fields{{"context.pthread_id", 4096}}, Fields{{"context.pthread_id", 8192}}}}) {
        const Figured found{traced_by("ust", {function(0, 0, "entry", a), function(0, 9, "entry", b),
                                              function(0, 10, "exit", a), function(0, 19, "exit", b)})};
        EXPECT_EQ(found.totals.spans.at(0).durations.most(), 10);
        EXPECT_EQ(found.totals.spans[0].balance.by_owner.size(), 2);
    }
}

TEST(Threads, ThatTheTraceDoesNotNameAreKnownOnlyBesideTheKernels) {
    const Files user = traced_by("ust", {function(0, 10, "entry", {}), function(1, 40, "exit", {})});
    const Figured alone{user};
    EXPECT_THAT(alone.totals.spans, testing::IsEmpty());
    EXPECT_THAT(to_string(alone.reader.problems()[0]), HasSubstr("--type vtid"));

    const Task app{"app", 7};
    const Figured beside{user + traced_by("modules", {turn(0, 0, idle, app), turn(0, 20, app, idle),
                                                      turn(1, 30, idle, app), turn(1, 50, app, idle)})};
    EXPECT_EQ(beside.totals.spans.at(0).durations.most(), 30);
    EXPECT_THAT(beside.running(), ElementsAre("box/app[7] 40"));
}

TEST(Threads, AndJobsStayApartInAMergedCopy) {
    const Task init{"init", 1};
    ScriptedJob first, second;
    first.send(0, 10, 1, 5).send(0, 60, 1, 5).receive(1, 11, 12, 0, 5).receive(1, 20, 61, 0, 5);
    second.receive(1, 0, 31, 0, 5).send(0, 30, 1, 5);
    const SampleTrace traces{traced_by("modules", {turn(0, 0, idle, init), turn(0, 10, init, idle)}, "a") +
                             traced_by("modules", {turn(0, 0, idle, init), turn(0, 30, init, idle)}, "b") +
                             first.files("one/") + second.files("two/")};
    const TemporaryFolder copies;
    ASSERT_EQ(shell(copies.path(), "weft convert --to ctf -w once " + traces.path().string() +
                                       " && weft convert --to ctf2 -w twice once")
                  .status,
              0);
    for (const char* name : {"once", "twice"}) {
        Reader reader{copies / name};
        const analysis::Totals totals = analysis::add_up(reader, {});
        ASSERT_EQ(totals.threads.size(), 2);
        EXPECT_TRUE(totals.threads[0].host == "b" && totals.threads[0].running_ns == 30);
        ASSERT_EQ(totals.jobs.size(), 2);
        EXPECT_TRUE(totals.jobs[0].ranks.at(1).wait_ns() == 40 && totals.jobs[1].ranks.at(1).wait_ns() == 30);
    }
}

TEST(Threads, AConditionCanAskWhoseAnEventIs) {
    const Task worker{"my\tworker", 7};
    const SampleTrace trace{traced_by("modules", {{0, 1, "early"},
                                                  {0, 2, "lttng_statedump_process_state", {{"tid", 7}, {"pid", 6}}},
                                                  turn(0, 10, worker, idle),
                                                  {0, 15, "idling"},
                                                  turn(1, 20, idle, worker),
                                                  {1, 30, "late"}})};
    const auto names = [&](const std::string& options) {
        return shell(trace.path(), "weft print " + options + " . | grep -o 'early\\|idling\\|late' | xargs").out;
    };
    EXPECT_EQ(names(R"(--where 'thread.name == "my\tworker"')"), "early late\n");
    EXPECT_EQ(names(R"(--where 'thread.id == 0 and host ~ "b\x6f?"')"), "idling\n");
    EXPECT_EQ(names("--where 'process.id == 6' --begin 25ns"), "late\n");
    EXPECT_EQ(names("--where 'process.id == 6'"), "early late\n");
}

TEST(Threads, BelongToTheirProcessBeforeTheTraceTellsIt) {
    const Task worker{"worker", 7}, parent{"parent", 8};
    const SampleTrace trace{
        traced_by("modules", {turn(0, 0, idle, worker),
                              turn(0, 10, worker, parent),
                              {0, 12, "sched_process_fork", {{"parent_tid", 8}, {"parent_pid", 6}, {"child_tid", 9}}},
                              turn(0, 30, parent, idle),
                              {0, 40, "lttng_statedump_process_state", {{"tid", 7}, {"pid", 6}}}})};
    Reader reader{trace.path()};
    pass_of(reader).find_owners_with(analysis::make_owner_finder);
    reader.select({.where = "process.id == 6"});
    EXPECT_THAT(analysis::add_up(reader, {}).threads,
                ElementsAre(testing::Field(&analysis::ThreadTotals::running_ns, 20),
                            testing::Field(&analysis::ThreadTotals::running_ns, 10)));
}

TEST(Threads, AreNeitherReadyNorBlockedOnceTheStreamOfACpuHasEnded) {
    constexpr std::uint64_t ms = 1'000'000;
    const Task worker{"worker", 7};
    Files files = traced_by("modules", {{1, 0, "only"},
                                        turn(0, 0, idle, worker),
                                        turn(0, 10 * ms, worker, idle),
                                        {0, 20 * ms, "sched_waking", {{"tid", 7}}},
                                        turn(0, 900 * ms, idle, worker),
                                        turn(0, 910 * ms, worker, idle)});
    EXPECT_EQ(Figured{files}.totals.threads.at(0).ready_ns, 880 * ms);

    constexpr std::size_t end_time_at = 20;
    std::string& stream = files["box-modules/cpu-1"];
    stream = overwritten(stream, end_time_at, Bytes{}.u64(100 * ms));
    const Figured found{files};
    const analysis::ThreadTotals& thread = found.totals.threads.at(0);
    EXPECT_EQ(thread.running_ns, 20 * ms);
    EXPECT_EQ(thread.blocked_ns, 10 * ms);
    EXPECT_EQ(thread.ready_ns, 80 * ms);
    EXPECT_EQ(thread.longest_wakeup_ns, std::nullopt);
    EXPECT_THAT(found.reader.problems(),
                ElementsAre(testing::Field(&Problem::message, HasSubstr("ends 810.000 ms before"))));
}

// The figures and the warnings, but for the places in files.
std::string stats_of(const std::filesystem::path& trace) {
    Reader reader{trace};
    std::string text = inspect::stats_json(analysis::add_up(reader, {}));
    for (const Problem& problem : reader.problems()) text += std::to_string(static_cast<int>(problem.cause)) + '\n';
    return text;
}

void expect_same_stats_of_copies(const std::filesystem::path& trace) {
    for (const std::string format : {"ctf", "ctf2"}) {
        const TemporaryFolder folder;
        ASSERT_EQ(run({weft_command, "convert", "--to", format, "--output", folder / "copy", trace}).status, 0);
        EXPECT_EQ(stats_of(folder / "copy"), stats_of(trace)) << format;
    }
}

// A packet of scripted_trace() without its event.
std::string empty_packet(std::uint64_t cpu, std::uint64_t begin_ns, std::uint64_t end_ns) {
    constexpr std::uint32_t bits = 8 * 44;
    return Bytes{}.u32(0xC1FC1FC1).u64(cpu).u64(begin_ns).u64(end_ns).u32(bits).u32(bits).u32(0).u32(cpu);
}

TEST(Copies, ShowForHowLongEachCpuWasRecorded) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        SCOPED_TRACE(seed);
        const SimulatedMachine machine{seed, 200};
        // CPU 1 ends early and CPU 2 starts late, each some time away from its events. CPU 3 has none.
        const std::uint64_t tenth_ns = machine.last_ns() / 10;
        Script script = machine.kernel;
        std::erase_if(script, [&](const ScriptedEvent& event) {
            return (event.stream == 1 && event.ns > 5 * tenth_ns) || (event.stream == 2 && event.ns < 2 * tenth_ns);
        });
        Files files = scripted_trace(script, false, R"(hostname = "box"; tracer_name = "lttng-modules";)");
        files["cpu-1"] += empty_packet(1, (6 + seed % 2) * tenth_ns, 7 * tenth_ns);
        files["cpu-2"].insert(0, empty_packet(2, tenth_ns, 2 * tenth_ns));
        if (seed % 3 == 0) files["cpu-3"] = empty_packet(3, 0, 4 * tenth_ns);
        expect_same_stats_of_copies(SampleTrace{files}.path());
    }
}

TEST(Copies, ShowWhenPacketsWereLost) {
    const auto packet = [](std::uint64_t sequence, std::uint64_t begin_ns, std::uint64_t ns, std::uint64_t end_ns) {
        const std::string bytes = UsualPacket{.sequence = sequence, .events = {{ns, 0}}};
        return overwritten(bytes, UsualPacket::end_time_at - 8, Bytes{}.u64(begin_ns).u64(end_ns));
    };
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"a", packet(0, 5, 10, 20) + packet(4, 70, 80, 90)}}};
    const TemporaryFolder folder;
    ASSERT_EQ(run({weft_command, "convert", "--to", "ctf", "--output", folder / "copy", trace.path()}).status, 0);
    Reader copy{folder / "copy"};
    EXPECT_TRUE(copy.time_range()->low == 5 && copy.time_range()->high == 90);
    const reader::LossTimes losses{pass_of(copy), true};
    EXPECT_FALSE(losses.within(0, 0, 20) || losses.within(0, 70, 90));
    EXPECT_TRUE(losses.within(0, 20, 21) && losses.within(0, 69, 70));
    expect_same_stats_of_copies(trace.path());
}

TEST(Rates, LeaveOutTheTimeForWhichAStreamWasOverwritten) {
    const auto packet = [](std::uint64_t stream, std::uint64_t sequence, std::vector<UsualEvent> events) {
        return std::string{UsualPacket{.stream = stream, .sequence = sequence, .events = std::move(events)}};
    };
    const Figured found{{{"metadata", usual_metadata()},
                         {"lasting", packet(0, 0, {{0, 0}})},
                         {"recent", packet(1, 9, {{900, 0}, {950, 0}, {1000, 0}})}}};
    EXPECT_EQ(found.totals.by_stream.at(0).per_second, 1e6);
    EXPECT_EQ(found.totals.by_stream.at(1).per_second, 3e7);
    EXPECT_EQ(found.totals.per_second, 3.1e7);
    EXPECT_EQ(found.totals.by_name.at(0).per_second, std::nullopt);
}

TEST(Counters, HoldUntilTheNextValue) {
    const auto at = [](std::uint64_t ns, std::int64_t khz) {
        return ScriptedEvent{0, ns, "power_cpu_frequency", {{"state", khz}, {"cpu_id", 3}}};
    };
    const Figured found{traced_by("modules", {at(0, 1000), at(30, 2000), {0, 40, "last"}})};
    const analysis::CounterTotals& counter = found.totals.counters.at(0);
    EXPECT_EQ(std::tuple(counter.owner, counter.least, counter.mean, counter.most),
              std::tuple("CPU 3", 1000, 1250.0, 2000));
}

}  // namespace
}  // namespace weft::test
