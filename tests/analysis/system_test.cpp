// Kernels, RTOSes and the clocks of several hosts, on traces whose answers are known by construction.
#include <random>

#include "analysis/clocks/clock_fit.hpp"
#include "analysis/understood.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Events = std::vector<ScriptedEvent>;

ScriptedEvent run_next(std::uint64_t cpu, std::uint64_t ns, std::int64_t from, std::int64_t to,
                       std::int64_t state = 1) {
    return {cpu, ns, "sched_switch", {{"prev_tid", from}, {"prev_state", state}, {"next_comm", "t"}, {"next_tid", to}}};
}

ScriptedEvent wake(std::uint64_t cpu, std::uint64_t ns, std::int64_t thread) {
    return {cpu, ns, "sched_waking", {{"tid", thread}}};
}

Files of_kernel(const Events& events, const std::string& host = "box") {
    return scripted_trace(events, false, fmt::format(R"(hostname = "{}"; tracer_name = "lttng-modules";)", host),
                          host + '/');
}

ScriptedEvent of_task(std::uint64_t ns, const char* what, std::int64_t id) {
    return {
        0, ns, std::string{"thread_"} + what, {{"thread_id", id}, {"name", std::array{"", "low", "high", "idle"}[id]}}};
}

TEST(Rtos, WhatFollowsASwitchTellsWhetherTheThreadWasBlocked) {
    Events events{of_task(0, "switched_in", 1),   of_task(10, "ready", 2),        of_task(12, "switched_out", 1),
                  of_task(12, "switched_in", 2),  of_task(20, "switched_out", 2), of_task(20, "switched_in", 1),
                  of_task(25, "switched_out", 1), of_task(25, "switched_in", 3),  of_task(70, "ready", 2),
                  of_task(75, "switched_out", 3), of_task(75, "switched_in", 2),  of_task(100, "switched_out", 2)};
    const std::vector<std::string> keys{"name", "running_ns", "ready_ns", "blocked_ns", "max_wakeup_ns"};
    const Understood found{scripted_trace(events)};
    EXPECT_THAT(found.rows("threads", keys), ElementsAre("idle 50 0 0 null", "high 33 7 50 5", "low 17 8 0 null"));
    EXPECT_THAT(found.rows("cpus", {"busy_ns", "idle_ns"}), ElementsAre("50 50"));

    // It declares the event, and never records it.
    std::erase_if(events, [](const ScriptedEvent& event) { return event.name == "thread_ready"; });
    Files files = scripted_trace(events);
    files["metadata"] += "event { id = 99; name = thread_ready; fields := struct { i64 thread_id; }; };";
    EXPECT_EQ(Understood{files}.rows("threads", keys).at(1), "high 33 null null null");
}

TEST(Rtos, InterruptsWithoutNumbersNest) {
    const Understood found{scripted_trace({of_task(0, "switched_in", 1),
                                           {0, 1, "isr_enter"},
                                           {0, 2, "isr_enter"},
                                           {0, 4, "isr_exit"},
                                           {0, 9, "isr_exit_to_scheduler"},
                                           of_task(10, "switched_out", 1)})};
    EXPECT_THAT(found.spans(), ElementsAre("isr 2 8"));
}

TEST(Cpus, AreIdleOnlyWhileTheTraceShowsIt) {
    Events events{
        run_next(0, 0, 0, 1), run_next(0, 30, 1, 0), {0, 40, "tick"}, run_next(0, 1000, 0, 1), run_next(0, 1010, 1, 0)};
    EXPECT_THAT(Understood{of_kernel(events)}.rows("cpus", {"busy_ns", "idle_ns"}), ElementsAre("40 970"));
    EXPECT_THAT(Understood(of_kernel(events), "", {.begin_ns = 20, .end_ns = 50}).rows("cpus", {"busy_ns", "idle_ns"}),
                ElementsAre("10 20"));
    events[2].discarded_before = 5;
    EXPECT_THAT(Understood{of_kernel(events)}.rows("cpus", {"busy_ns", "idle_ns"}), ElementsAre("40 10"));
}

struct Calls {
    void add(const std::string& name, const std::vector<ScriptedEvent::Field>& fields, std::int64_t result) {
        events.push_back({0, now += 10, "syscall_entry_" + name, fields});
        events.push_back({0, now += 2, "syscall_exit_" + name, {{"ret", result}}});
    }
    void add(ScriptedEvent event) {
        event.ns = now += 10;
        events.push_back(std::move(event));
    }

    Events events;
    std::uint64_t now = 0;
};

TEST(KernelFiles, FollowTheirDescriptorsThroughDupForkExecAndLosses) {
    Calls calls;
    calls.add(run_next(0, 0, 0, 5));
    calls.add({0, 0, "lttng_statedump_process_state", {{"tid", 5}, {"pid", 5}}});
    calls.add({0, 0, "lttng_statedump_file_descriptor", {{"pid", 5}, {"fd", 1}, {"filename", "tty"}}});
    calls.add("open", {{"filename", "none"}}, -2);
    calls.add("open", {{"filename", "data"}}, 3);
    calls.add("dup2", {{"oldfd", 3}}, 0);
    calls.add({0, 0, "sched_process_fork", {{"child_tid", 6}, {"child_pid", 6}}});
    calls.add("close", {{"fd", 0}}, 0);
    calls.add("read", {{"fd", 0}}, 1);
    calls.add(run_next(0, 0, 5, 6));
    calls.add("read", {{"fd", 3}}, 10);
    calls.add({0, 0, "sched_process_exec", {{"tid", 6}}});
    calls.add("read", {{"fd", 0}}, 100);
    calls.add("read", {{"fd", 0}}, -11);
    calls.add("read", {{"fd", 3}}, 1000);
    calls.add("write", {{"fd", 1}}, 7);
    calls.add({0, 0, "tick", {}, 1});
    calls.add(run_next(0, 0, 0, 6));
    calls.add("write", {{"fd", 1}}, 70);
    const Understood found{of_kernel(calls.events)};
    EXPECT_THAT(
        found.rows("file_calls", {"path", "calls", "read_bytes", "written_bytes"}),
        testing::UnorderedElementsAre("data 2 110 0", "tty 1 0 7", "(descriptor 0 of process 5) 1 1 0",
                                      "(descriptor 3 of process 6) 1 1000 0", "(descriptor 1 of process 6) 1 0 70"));
    EXPECT_THAT(found.rows("threads", {"tid", "system_calls", "errors"}),
                testing::UnorderedElementsAre("5 5 1", "6 6 1"));
    EXPECT_EQ(found.json["spans"][0]["errors"].dump(), R"({"EAGAIN":1})");
}

TEST(CriticalPath, GoesToWhoeverEndsAWaitAndStopsAtAnInterrupt) {
    const Files files = of_kernel({run_next(0, 0, 0, 1),
                                   run_next(1, 0, 0, 2),
                                   run_next(0, 10, 1, 3),
                                   run_next(1, 20, 2, 0),
                                   {0, 48, "irq_handler_entry", {{"irq", 9}, {"name", "disk"}}},
                                   wake(0, 50, 2),
                                   {0, 51, "irq_handler_exit", {{"irq", 9}}},
                                   run_next(1, 55, 0, 2),
                                   wake(1, 70, 1),
                                   run_next(0, 74, 3, 1, 0),
                                   run_next(0, 80, 1, 3),
                                   {0, 89, "hrtimer_expire_entry"},
                                   wake(0, 90, 1),
                                   {0, 91, "hrtimer_expire_exit"},
                                   run_next(0, 92, 3, 1, 0),
                                   run_next(0, 100, 1, 3),
                                   run_next(1, 100, 2, 0)});
    const std::vector<std::string> keys{"begin_ns", "thread", "state", "until"};
    EXPECT_THAT(
        Understood(files, "", {}, "1").rows("critical_path/steps", keys),
        ElementsAre("0 t [1] running null", "10 t [2] running null", "20 t [2] blocked irq 9 disk",
                    "50 t [2] ready null", "55 t [2] running null", "70 t [1] ready null", "74 t [1] running null",
                    "80 t [1] blocked a timer", "90 t [1] ready null", "92 t [1] running null"));
    EXPECT_THAT(Understood(files, "", {.begin_ns = 15, .end_ns = 30}, "t [1]")
                    .rows("critical_path/totals", {"thread", "state", "ns"}),
                ElementsAre("t [2] blocked 10", "t [2] running 5"));
    for (const char* wrong : {"t", "7"}) EXPECT_THROW(Understood(files, "", {}, wrong), std::invalid_argument) << wrong;
}

TEST(ClockFit, IsAsNearToThePlantedClockAsItSays) {
    std::mt19937_64 random{1};
    for (int round = 0; round < 300; ++round) {
        const Int128 start = 1'700'000'000'000'000'000,
                     offset = static_cast<Int128>(random() % 7'200'000'000'000) - 3'600'000'000'000;
        const double drift = round % 4 == 0 ? 0 : (static_cast<double>(random() % 2001) - 1000) * 1e-7;
        const auto truth = [&](Int128 ns) {
            return offset + static_cast<Int128>(drift * static_cast<double>(ns - start));
        };
        std::vector<analysis::Bound> lower, upper;
        for (int i = 0; i < 1 + round; ++i) {
            const Int128 at = start + random() % 100'000'000'000, reply_at = at + 300'000;
            lower.push_back({at, truth(at) - 20'000 - random() % 500'000});
            upper.push_back({reply_at, truth(reply_at) + 20'000 + random() % 500'000});
        }
        const analysis::ClockFit fit = analysis::fit_clock(lower, upper, true);
        ASSERT_TRUE(fit.meets_bounds && fit.accuracy_ns) << round;
        for (const analysis::Bound& bound : lower) ASSERT_TRUE(fit.gain_at(bound.at_ns) >= bound.gain_ns) << round;
        for (const analysis::Bound& bound : upper) ASSERT_TRUE(fit.gain_at(bound.at_ns) <= bound.gain_ns) << round;
        for (const Int128 ns : {fit.times.low, fit.times.high}) {
            const Int128 error = fit.gain_at(ns) - truth(ns);
            ASSERT_TRUE(std::max(error, -error) <= *fit.accuracy_ns) << round;
        }
        ASSERT_TRUE(round < 100 || *fit.accuracy_ns < 200'000) << round;
    }
}

// Host b is an hour ahead and gains 50 ppm, and c, which talks only to b, is 3 ms behind. A segment takes 0.1 ms.
Files three_hosts(bool has_replies) {
    const auto clock = [](int host, std::uint64_t ns) {
        return host == 1 ? ns + 3'600'000'000'000 + ns / 20'000 : host == 2 ? ns - 3'000'000 : ns;
    };
    Events events[3];
    std::int64_t sequence = 0;
    for (std::uint64_t ns = 1'000'000'000; sequence < 80; ns += 250'000'000) {
        const auto [from, to] = std::array<std::pair<int, int>, 4>{{{0, 1}, {1, 2}, {2, 1}, {1, 0}}}[sequence++ % 4];
        if (from > to && !has_replies) continue;
        const std::vector<ScriptedEvent::Field> fields{{"seq", sequence}, {"ack_seq", 0}, {"flags", 16}};
        events[from].push_back({0, clock(from, ns), "inet_sock_local_out", fields});
        events[to].push_back({0, clock(to, ns + 100'000), "inet_sock_local_in", fields});
    }
    Files files;
    for (int host = 0; host < 3; ++host)
        files.merge(of_kernel(events[host], std::string(1, static_cast<char>('a' + host))));
    return files;
}

TEST(Sync, CorrectsOffsetAndDriftThroughOtherHosts) {
    const SampleTrace trace{three_hosts(true)};
    EXPECT_THAT(run({weft_command, "check", trace.path()}).err,
                HasSubstr("20 of 20 messages from b arrive at a before they leave"));
    const Outcome synced = run({weft_command, "stats", "--json", "--sync", trace.path()});
    EXPECT_THAT(synced.err, HasSubstr("the clock of c is moved by +3.0"));
    const nlohmann::json segments = nlohmann::json::parse(synced.out)["flows"][0];
    EXPECT_EQ(segments["count"], 80);
    EXPECT_NEAR(segments["min_ns"].get<double>(), 100'000, 30'000);
    EXPECT_NEAR(segments["max_ns"].get<double>(), 100'000, 30'000);
    EXPECT_THAT(run({weft_command, "check", "--sync", trace.path()}).out, HasSubstr("no problems"));
}

TEST(Sync, ClaimsNoAccuracyForMessagesInOneDirection) {
    const SampleTrace trace{three_hosts(false)};
    const std::string said = run({weft_command, "check", "--sync", trace.path()}).err;
    EXPECT_THAT(said, HasSubstr("the clock of c may be off by any amount"));
    EXPECT_THAT(said, Not(HasSubstr("before they leave")));
}

TEST(Sync, AnOffsetMovesOneTrace) {
    Files files = of_kernel({{0, 5'000'000, "one"}}, "a");
    files.merge(of_kernel({{0, 6'000'000, "two"}}, "b"));
    const SampleTrace trace{files};
    const auto print = [&](const std::string& offset) {
        return shell(trace.path(), "weft print --clock-seconds --trace-offset " + offset + " a b");
    };
    EXPECT_THAT(print("b/=-2ms").out, testing::StartsWith("[0.004000000] (+?.????????"
                                                          "?) b two"));
    EXPECT_THAT(print("c=1s").err, HasSubstr("none of the traces is in it"));
    EXPECT_EQ(print("b=12:00").status, 2);
}

}  // namespace
}  // namespace weft::test
