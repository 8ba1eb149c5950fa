// Spans and totals, on traces whose answers are known by construction.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <link.h>
#include <rapidcheck.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "analysis/results/totals.hpp"
#include "reader/scripted_trace.hpp"

namespace weft::test {

[[gnu::noinline]] int a_function_with_a_name(int value) { return 3 * value; }

namespace {

using namespace analysis;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Events = std::vector<ScriptedEvent>;

ScriptedEvent enter(std::uint64_t ns, const std::string& name, std::uint64_t stream = 0) {
    return {stream, ns, "region_enter", {{"name", name}}};
}
ScriptedEvent leave(std::uint64_t ns, const std::string& name, std::uint64_t stream = 0) {
    return {stream, ns, "region_exit", {{"name", name}}};
}

ScriptedEvent switch_to(std::uint64_t cpu, std::uint64_t ns, std::int64_t from, std::int64_t to) {
    return {cpu,
            ns,
            "sched_switch",
            {{"prev_comm", fmt::format("t{}", from)},
             {"prev_tid", from},
             {"next_comm", fmt::format("t{}", to)},
             {"next_tid", to}}};
}

// Each closed span as `TRACK: NAME BEGIN-END`, and what is unusual about it.
struct Listing : Sink {
    explicit Listing(const Files& files, const std::vector<std::string>& pair_texts = {},
                     const Selection& selection = {})
        : trace(files), reader(trace.path()) {
        std::vector<Pair> pairs;
        for (const std::string& text : pair_texts) pairs.push_back(parse_pair(text));
        reader.select(selection);
        Timeline timeline{pass_of(reader), pairs, *this, {}};
        timeline.run([](const EventView& /*event*/, bool /*is_edge*/) {});
        for (const Span& span : closed_spans) {
            constexpr const char* endings[] = {"", " at least", " lost", " across a loss", " unfinished"};
            spans.push_back(fmt::format("{}: {} {}-{}{}", timeline.threads().track(span.track).name,
                                        timeline.names()[span.name].text, span.begin_ns, span.end_ns,
                                        endings[static_cast<int>(span.ending)]));
        }
        for (const Problem& problem : reader.problems()) messages += to_string(problem) + '\n';
    }
    void closed(const Span& span, const EventView* /*event*/) override { closed_spans.push_back(span); }

    SampleTrace trace;
    Reader reader;
    std::vector<Span> closed_spans;
    std::vector<std::string> spans;
    std::string messages;
};

struct Sums {
    explicit Sums(const Files& files, const Selection& selection = {}) : trace(files), reader(trace.path()) {
        reader.select(selection);
        totals = add_up(reader, {});
    }
    const SpanTotals& operator[](const std::string& name) const {
        const auto found = std::find_if(totals.spans.begin(), totals.spans.end(),
                                        [&](const SpanTotals& span) { return span.name.text == name; });
        return totals.spans.at(found - totals.spans.begin());
    }
    // Calls, inclusive time and exclusive time.
    std::vector<std::int64_t> times(const std::string& name) const {
        const SpanTimes& times = (*this)[name].times;
        return {static_cast<std::int64_t>(times.calls), static_cast<std::int64_t>(times.inclusive_ns),
                static_cast<std::int64_t>(times.exclusive_ns)};
    }

    SampleTrace trace;
    Reader reader;
    Totals totals;
};

TEST(Totals, RegionTimesAndImbalance) {
    const Sums sums{scripted_trace(uneven_steps(), true)};
    EXPECT_THAT(sums.times("step"), ElementsAre(6, 6 * 650'000, 6 * 20'000));
    EXPECT_THAT(sums.times("compute"), ElementsAre(6, 2'400'000, 2'400'000));
    EXPECT_THAT(sums.times("wait"), ElementsAre(6, 4 * 330'000 + 2 * 30'000, 4 * 330'000 + 2 * 30'000));
    EXPECT_EQ(sums["compute"].durations.percentile(50), 300'000);
    EXPECT_EQ(sums["compute"].durations.percentile(90), 600'000);
    EXPECT_EQ(sums["compute"].balance.imbalance, 0.5);
    EXPECT_EQ(sums["compute"].balance.by_owner.front().owner, "rank 2");
    EXPECT_EQ(sums["step"].balance.imbalance, 0.0);
    EXPECT_THAT(sums.reader.problems(), IsEmpty());
}

TEST(Totals, ImbalanceIsAmongThoseThatRunASpan) {
    const Sums sums{scripted_trace({enter(0, "io"), leave(10, "io"), enter(0, "work", 1), leave(10, "work", 1),
                                    enter(0, "work", 2), leave(30, "work", 2)},
                                   true)};
    EXPECT_EQ(sums["io"].balance.imbalance, std::nullopt);
    EXPECT_EQ(sums["work"].balance.imbalance, 0.5);
    EXPECT_EQ(sums["work"].balance.most_on, "rank 2");
}

TEST(Totals, ARanksThreadsAreComparedToo) {
    Events events = {enter(0, "loop"),  enter(0, "loop"),    leave(10, "loop"),
                     leave(30, "loop"), enter(0, "loop", 1), leave(40, "loop", 1)};
    for (std::size_t i = 0; i < events.size(); ++i)
        events[i].fields.emplace_back("context.vtid", i == 1 || i == 3 ? 8 : 7);
    const Sums sums{scripted_trace(events, true)};
    EXPECT_EQ(sums["loop"].balance.imbalance, 0.0);
    EXPECT_EQ(sums["loop"].balance.thread_imbalance, 0.5);
}

TEST(Totals, ARangeCutsSpansAndAConditionChoosesThemByTheirBegin) {
    const Files files =
        scripted_trace({enter(0, "solve"), enter(20, "log"), leave(30, "log"), leave(100, "solve")}, true);
    const Sums middle{files, {.begin_ns = 25, .end_ns = 65}};
    EXPECT_THAT(middle.times("solve"), ElementsAre(0, 40, 35));
    EXPECT_THAT(middle.reader.problems(), IsEmpty());
    EXPECT_THAT(Sums(files, {.events = {"region_enter"}, .where = R"(name == "solve")"}).times("solve"),
                ElementsAre(1, 100, 90));
    EXPECT_THAT(Sums(files, {.events = {"region_exit"}}).totals.spans, IsEmpty());
}

TEST(Totals, RecursionIsInclusiveTimeOnce) {
    EXPECT_THAT(Sums(scripted_trace({enter(0, "f"), enter(10, "f"), leave(30, "f"), leave(100, "f")})).times("f"),
                ElementsAre(2, 100, 100));
    EXPECT_THAT(Sums(scripted_trace({enter(0, "f"), enter(10, "f"), leave(30, "f")})).times("f"),
                ElementsAre(1, 20, 20));
}

TEST(Totals, CountsAndLossesFollowTheSelection) {
    const Files files = scripted_trace(
        {{0, 0, "a"}, {0, 1000, "b", {}, 5}, {0, 2000, "b"}, {1, 500, "b"}, {1, 4000, "b", {{"n", 1}}, 2}});
    const Sums all{files}, late{files, {.begin_ns = 1500}}, one{files, {.stream_ids = {{0, 0}}}};
    EXPECT_EQ(all.totals.events, 5);
    EXPECT_EQ(all.totals.per_second, 1.25e6);
    ASSERT_EQ(all.totals.by_name.size(), 2);
    EXPECT_EQ(all.totals.by_name[0].events, 4);
    EXPECT_EQ(all.totals.discarded_events, 7);
    EXPECT_EQ(late.totals.discarded_events, 2);
    EXPECT_EQ(one.totals.discarded_events, 5);
    EXPECT_EQ(one.totals.by_stream.size(), 1);
}

// Every nanosecond is given to the innermost region, and to each name that is open, as the calls are made up.
TEST(Totals, RandomCallTrees) {
    EXPECT_TRUE(rc::check([](std::uint64_t seed) {
        std::mt19937_64 random{seed};
        Events events;
        std::map<std::string, std::vector<std::int64_t>> expected;
        for (std::uint64_t rank = 0; rank < 3; ++rank) {
            std::vector<std::string> open;
            std::uint64_t now = 0;
            for (int step = 0; step < 40 || !open.empty(); ++step) {
                const std::uint64_t passed = random() % 50;
                now += passed;
                for (const std::string& name : std::set<std::string>{open.begin(), open.end()})
                    expected[name][1] += passed;
                if (!open.empty()) expected[open.back()][2] += passed;
                if (open.empty() || (step < 40 && random() % 2 == 0)) {
                    events.push_back(enter(now, open.emplace_back(1, 'a' + random() % 4), rank));
                    ++expected.try_emplace(open.back(), 3).first->second[0];
                } else {
                    events.push_back(leave(now, open.back(), rank));
                    open.pop_back();
                }
            }
        }
        const Sums sums{scripted_trace(events, true)};
        for (const auto& entry : expected) RC_ASSERT(sums.times(entry.first) == entry.second);
    }));
}

TEST(Durations, PercentilesAreExactAtFirstAndCloseLater) {
    std::mt19937_64 random{1};
    Durations durations;
    std::vector<std::uint64_t> values;
    for (const std::size_t count : {1, 1024, 1025, 100'000}) {
        while (values.size() < count) durations.add(values.emplace_back(random() >> random() % 64));
        std::ranges::sort(values);
        for (const unsigned percent : {1, 10, 50, 90, 99, 100}) {
            const auto exact = static_cast<double>(values[(count * percent + 99) / 100 - 1]);
            EXPECT_NEAR(static_cast<double>(durations.percentile(percent)), exact, count <= 1024 ? 0 : 0.004 * exact)
                << count << ' ' << percent;
        }
    }
}

TEST(Spans, UnbalancedEventsAreSurvivedAndReported) {
    const Events events = {leave(5, "early"),  enter(10, "outer"), enter(20, "cut"),     enter(30, "inner"),
                           leave(40, "inner"), leave(50, "outer"), enter(60, "crashed"), {0, 70, "last"}};
    const Listing listing{scripted_trace(events, true)};
    EXPECT_THAT(listing.spans, ElementsAre("rank 0: inner 30-40", "rank 0: cut 20-50 lost", "rank 0: outer 10-50",
                                           "rank 0: crashed 60-70 unfinished"));
    EXPECT_THAT(listing.messages, HasSubstr("1 span ends but has no begin: `early` on rank 0"));
    EXPECT_THAT(listing.messages, HasSubstr("1 span lacks its end: `cut` on rank 0"));
    EXPECT_THAT(listing.messages, HasSubstr("1 span is still open at the last event: `crashed` on rank 0"));
    EXPECT_FALSE(listing.reader.has_errors());

    const Sums sums{scripted_trace(events)};
    EXPECT_THAT(sums.times("outer"), ElementsAre(1, 40, 30));
    EXPECT_THAT(sums.times("cut"), ElementsAre(0, 0, 0));
    EXPECT_EQ(sums["cut"].incomplete, 1);
}

TEST(Spans, OnlyThoseOfTheStreamThatLostEventsAreInDoubt) {
    Events events = {enter(0, "a"),  leave(90, "a"),   enter(95, "a"),
                     leave(99, "a"), enter(0, "b", 1), leave(100, "b", 1)};
    events[1].discarded_before = 2;
    const Listing listing{scripted_trace(events, true)};
    EXPECT_THAT(listing.spans, ElementsAre("rank 0: a 0-0 across a loss", "rank 0: a 95-99", "rank 1: b 0-100"));
    EXPECT_THAT(listing.messages, HasSubstr("1 span was open while events were lost"));
}

TEST(Spans, TimeGoingBackMakesNoNegativeDuration) {
    const SampleTrace trace{
        {{"metadata", usual_metadata()}, {"s", UsualPacket{0, 0, {{50, 0, 0}, {20, 0, 1}, {60, 0, 0}, {70, 0, 1}}}}}};
    Reader reader{trace.path()};
    const Totals totals = add_up(reader, {parse_pair("tick,tock")});
    EXPECT_TRUE(totals.spans.at(0).times.inclusive_ns == 10);
    EXPECT_EQ(totals.faults[Fault::lost_ends], 1);
}

TEST(Spans, ThreadsThatShareAStreamHaveTheirOwnTracks) {
    Events events = {enter(0, "a"), enter(1, "b"), leave(2, "a"), leave(3, "b")};
    for (std::size_t i = 0; i < events.size(); ++i)
        events[i].fields.emplace_back("context.vtid", static_cast<std::int64_t>(7 + i % 2));
    EXPECT_THAT(Listing(scripted_trace(events, true)).spans, ElementsAre("rank 0: a 0-2", "rank 0, thread 8: b 1-3"));
}

TEST(Spans, LttngFunctionsFollowTheirThreadAcrossCpus) {
    const ScriptedEvent::Field thread{"context.vtid", 7}, program{"context.procname", "app"};
    const Listing listing{
        scripted_trace({{0, 0, "lttng_ust_cyg_profile:func_entry", {thread, program, {"addr", 0x10}}},
                        {0, 1, "lttng_ust_cyg_profile_fast:func_entry", {thread, program, {"addr", 0x20}}},
                        {1, 2, "lttng_ust_cyg_profile_fast:func_exit", {thread, program}},
                        {1, 3, "lttng_ust_cyg_profile:func_exit", {thread, program, {"addr", 0x10}}}})};
    EXPECT_THAT(listing.spans, ElementsAre("app [7]: 0x20 1-2", "app [7]: 0x10 0-3"));
}

TEST(Spans, FunctionsGetTheirNamesFromAProgramThatHasNotChanged) {
    std::int64_t bias = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* program, std::size_t /*size*/, void* out) {
            *static_cast<std::int64_t*>(out) = static_cast<std::int64_t>(program->dlpi_addr);
            return 1;
        },
        &bias);
    const auto address = reinterpret_cast<std::int64_t>(&a_function_with_a_name);
    const auto name_at = [&](std::uint64_t ns) {
        const std::vector<ScriptedEvent::Field> frame{{"addr", address}, {"vtid", 1}};
        const ScriptedEvent loaded{
            0, ns, "object_loaded", {{"path", std::filesystem::canonical("/proc/self/exe")}, {"base", bias}}};
        return Sums{scripted_trace({loaded, {0, ns, "func_entry", frame}, {0, ns, "func_exit", frame}}, true)}
            .totals.spans.at(0)
            .name.text;
    };
    EXPECT_EQ(name_at(std::chrono::system_clock::now().time_since_epoch() / std::chrono::nanoseconds{1}),
              "weft::test::a_function_with_a_name(int)");
    EXPECT_EQ(name_at(1), fmt::format("analysis_test+{:#x}", address - bias));
}

TEST(Spans, SystemCallsBelongToTheThreadThatTheCpuRuns) {
    const Listing listing{scripted_trace({{0, 0, "syscall_entry_read"},
                                          switch_to(0, 10, 5, 6),
                                          {0, 20, "syscall_entry_write"},
                                          {0, 30, "syscall_exit_write"},
                                          switch_to(1, 40, 0, 5),
                                          {1, 50, "syscall_exit_read"},
                                          {1, 60, "syscall_entry_exit"},
                                          {1, 70, "sched_process_exit", {{"tid", 5}}},
                                          switch_to(1, 80, 5, 0),
                                          switch_to(0, 90, 9, 0)})};
    EXPECT_THAT(listing.spans,
                ElementsAre("CPU 0: t5 [5] 0-10 at least", "t6 [6]: write 20-30", "t5 [5]: read 0-50",
                            "t5 [5]: exit 60-70 unfinished", "CPU 1: t5 [5] 40-80", "CPU 0: t6 [6] 10-90 lost"));
}

TEST(Spans, OldLttngSystemCallsAndInterrupts) {
    const Listing listing{scripted_trace({{0, 0, "sys_open"},
                                          {0, 1, "sys_close"},
                                          {0, 2, "softirq_entry", {{"vec", 3}}},
                                          {0, 3, "irq_handler_entry", {{"irq", 11}, {"name", "eth0"}}},
                                          {0, 4, "irq_handler_exit", {{"irq", 11}}},
                                          {0, 5, "softirq_exit", {{"vec", 3}}},
                                          {0, 6, "exit_syscall"}})};
    EXPECT_THAT(listing.spans, ElementsAre("cpu-0: open 0-1 lost", "CPU 0 interrupts: irq 11 eth0 3-4",
                                           "CPU 0 interrupts: softirq NET_RX 2-5", "cpu-0: close 1-6"));
    EXPECT_THAT(Listing(scripted_trace({{0, 0, "sys_tick"}})).spans, IsEmpty());
}

TEST(Pairs, NestAndAreNamedByTheirEventsOrAField) {
    const Files files = scripted_trace(
        {{0, 0, "io_begin", {{"disk", "sda"}, {"n", 4}}}, {0, 1, "copy_begin"}, {0, 2, "copy_end"}, {0, 3, "io_end"}});
    EXPECT_THAT(Listing(files, {"*_begin,*_end"}).spans, ElementsAre("cpu-0: copy 1-2", "cpu-0: io 0-3"));
    EXPECT_THAT(Listing(files, {"io_begin, io_end"}).spans, ElementsAre("cpu-0: io 0-3"));
    EXPECT_THAT(Listing(files, {"io_begin,copy_end,name=disk"}).spans, ElementsAre("cpu-0: sda 0-2"));
    EXPECT_THAT(Listing(files, {"io_begin,io_end,name=n"}).spans, ElementsAre("cpu-0: n 4 0-3"));
    EXPECT_THAT(Listing(scripted_trace({{0, 0, "tick"}, {0, 7, "tick"}}), {"tick,tick"}).spans,
                testing::Contains("cpu-0: tick..tick 0-7"));
}

TEST(Pairs, LeaveTheBuiltInSpansAsTheyAre) {
    const Files files = scripted_trace({enter(0, "a"), leave(2, "a"), enter(5, "b"), leave(9, "b")}, true);
    EXPECT_THAT(Listing(files, {"region_exit,region_enter"}).spans,
                ElementsAre("rank 0: a 0-2", "rank 0, pairs: region 2-5", "rank 0: b 5-9",
                            "rank 0, pairs: region 9-9 unfinished"));
}

TEST(Pairs, AllTheirKeysMustBeEqual) {
    const auto event = [](std::uint64_t ns, const char* name, const char* disk, std::int64_t sector) {
        return ScriptedEvent{0, ns, name, {{"disk", disk}, {"sector", sector}}};
    };
    const Files files =
        scripted_trace({event(0, "io_ask", "a", 11), event(1, "io_ask", "a1", 1), event(2, "io_ask", "b", 11),
                        event(3, "io_done", "a1", 1), event(4, "io_done", "a", 11), event(9, "io_done", "b", 11)});
    EXPECT_THAT(Listing(files, {"io_ask,io_done,key=disk,key=sector"}).spans,
                ElementsAre("io_ask 2: io 1-3", "io_ask 1: io 0-4", "io_ask 3: io 2-9"));
}

TEST(RuleFiles, AMistakeGetsItsLine) {
    const auto message = [](std::string_view text) -> std::string {
        try {
            parse_rule_file(text, "my.toml");
        } catch (const std::invalid_argument& error) {
            return error.what();
        }
        return "";
    };
    EXPECT_EQ(message("[[rule]]\nevents = ['a']\ndoes = 'begni'"),
              "my.toml:3: `begni` has no meaning here; did you mean `begin`?");
    EXPECT_THAT(message("[[rule]]\nevents = 5"), HasSubstr("my.toml:2: expected text"));
    EXPECT_THAT(message("\n[rule"), HasSubstr("my.toml:2: "));
}

TEST(Pairs, WithAKeyTheyOverlapAndCrossStreams) {
    const Files files = scripted_trace({{0, 0, "ask", {{"id", 1}}},
                                        {0, 1, "ask", {{"id", 2}}},
                                        {1, 2, "reply", {{"to", 1}}},
                                        {0, 3, "ask", {{"id", 3}}},
                                        {1, 4, "reply", {{"to", 2}}},
                                        {1, 5, "reply", {{"to", 3}}}});
    EXPECT_THAT(Listing(files, {"ask,reply,key=id:to"}).spans,
                ElementsAre("ask 1: ask..reply 0-2", "ask 2: ask..reply 1-4", "ask 1: ask..reply 3-5"));
    for (const char* wrong :
         {"ask", "ask,repl", "ask,reply,key=id", "ask,reply,name=who", "a*,reply", "ask,reply,id", "ask,reply,key=id:"})
        EXPECT_THROW(Listing(files, {wrong}), std::invalid_argument) << wrong;
}

}  // namespace
}  // namespace weft::test
