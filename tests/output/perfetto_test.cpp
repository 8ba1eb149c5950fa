// The Perfetto export, as Perfetto's own trace processor takes it.
#include <gmock/gmock.h>

#include "output/perfetto/trace_processor.hpp"
#include "reader/scripted_job.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Perfetto : testing::Test {
    void SetUp() override {
        if (has_trace_processor()) return;
        ASSERT_EQ(std::getenv("CI"), nullptr) << "Perfetto's trace processor is missing";
        GTEST_SKIP() << "Perfetto's trace processor is missing; scripts/test installs it";
    }

    // Fails the test if Perfetto has had to drop or repair anything.
    std::vector<std::string> ask(const Files& files, std::vector<std::string> queries,
                                 const std::vector<std::string>& options = {}) {
        const SampleTrace trace{files};
        const TemporaryFolder folder;
        std::vector<std::string> command{weft_command, "convert",      "--to",      "perfetto",
                                         "-w",         folder / "out", trace.path()};
        command.insert(command.end(), options.begin(), options.end());
        const Outcome exported = run(command);
        EXPECT_EQ(exported.status, 0) << exported.err;
        messages = exported.err;
        queries.emplace_back("select name, value from stats where value > 0 and severity != 'info'");
        std::vector<std::string> answers = ask_perfetto(folder / "out", queries);
        EXPECT_EQ(answers.at(queries.size() - 1), "");
        answers.pop_back();
        return answers;
    }

    // Each with its track's name.
    const std::string slices =
        " from (select slice.*, track.name as track from slice join track on track_id = track.id) ";
    const std::string arrows = "select a.ts, a.track, b.ts, b.track from flow join (select *" + slices +
                               ") a on slice_out = a.id join (select *" + slices +
                               ") b on slice_in = b.id order by a.ts";
    std::string messages;
};

ScriptedEvent entering(std::uint64_t stream, std::uint64_t ns, const std::string& name) {
    return {stream, ns, "region_enter", {{"name", name}}};
}

ScriptedEvent leaving(std::uint64_t stream, std::uint64_t ns, const std::string& name) {
    return {stream, ns, "region_exit", {{"name", name}}};
}

TEST_F(Perfetto, HasEachSpanAndEventWithItsFields) {
    const Files files = scripted_trace({entering(0, 10, "step"),
                                        entering(0, 10, "solve"),
                                        leaving(0, 25, "solve"),
                                        entering(0, 25, "wait"),
                                        leaving(0, 25, "wait"),
                                        {0, 30, "note", {{"n", -3}, {"text", "é"}}},
                                        leaving(0, 40, "step"),
                                        {1, 5, "started", {{"job", 1}}},
                                        {1, 6, "started", {{"job", 2}}},
                                        {1, 7, "done", {{"job", 1}}},
                                        {1, 9, "done", {{"job", 2}}},
                                        {1, 20, "late", {}, 4},
                                        entering(1, 50, "unfinished")},
                                       true);
    EXPECT_THAT(ask(files,
                    {"select track, name, ts, dur, depth" + slices + "order by track, id",
                     "select name, key, display_value from slice join args using (arg_set_id) "
                     "where name in ('note', 'events lost') order by ts, key"},
                    {"--span", "started,done,key=job"}),
                ElementsAre("rank 0|step|10|30|0\n"
                            "rank 0|solve|10|15|1\n"
                            "rank 0|wait|25|0|1\n"
                            "rank 0|note|30|0|1\n"
                            "rank 1|events lost|20|0|0\n"
                            "rank 1|late|20|0|0\n"
                            "rank 1|unfinished|50|-1|0\n"
                            "started 1|started..done|5|2|0\n"
                            "started 2|started..done|6|3|0\n",
                            "events lost|debug.discarded_events|4\n"
                            "events lost|debug.lost_packets|0\n"
                            "note|debug.n|-3\n"
                            "note|debug.text|é\n"));
}

TEST_F(Perfetto, KeepsEveryDurationInADeepRecursion) {
    constexpr std::uint64_t depth = 600;
    std::vector<ScriptedEvent> events{entering(0, 0, "main")};
    for (std::uint64_t level = 1; level <= depth; ++level) {
        events.push_back(entering(0, 10 * level, "dive"));
        events.push_back({0, 10 * level + 1, "note"});
    }
    for (std::uint64_t level = depth; level >= 1; --level) events.push_back(leaving(0, 20'000 - 10 * level, "dive"));
    events.push_back(leaving(0, 1'000'000, "main"));
    EXPECT_THAT(
        ask(scripted_trace(events, true),
            {"select dur from slice where name = 'main'",
             "select track, count(*), min(ts)" + slices + "where name = 'dive' and dur = 20000 - 2 * ts group by 1",
             "select track, count(*)" + slices + "where name = 'note' group by 1"}),
        ElementsAre("1000000\n", "rank 0|253|10\nrank 0, from depth 254|254|2540\nrank 0, from depth 508|93|5080\n",
                    "rank 0|600\n"));
    EXPECT_THAT(messages,
                HasSubstr("cannot nest more than 254 spans on the track `rank 0`; deeper ones are on further"));
}

TEST_F(Perfetto, HasAnArrowForEachMessageThatGoesForward) {
    // The second receive ends first, when it is not yet known which message it has. The last has a wrong clock.
    ScriptedJob job;
    job.post(1, 10, -1, 5, 1).post(1, 11, 0, 5, 2).send(0, 20, 1, 5).send(0, 30, 1, 5);
    job.wait(1, 35, 40, 0, 5, 2).wait(1, 50, 60, 0, 5, 1);
    job.send(1, 70, 0, 6).receive(0, 65, 70, 1, 6);
    job.send(1, 100, 0, 7).receive(0, 80, 90, 1, 7);
    EXPECT_THAT(ask(job.files(), {arrows}),
                ElementsAre("20|rank 0|60|rank 1\n30|rank 0|40|rank 1\n70|rank 1|70|rank 0\n"));
    EXPECT_THAT(messages, HasSubstr("no arrow for the 1 message received before being sent"));
}

TEST_F(Perfetto, HasArrowsBetweenTheEdgesOfSpansToo) {
    ScriptedJob job;
    job.send(0, 20, 1, 5).receive(1, 30, 40, 0, 5);
    EXPECT_THAT(ask(job.files(), {arrows}, {"--span", "mpi:send,mpi:receive"}), ElementsAre("20|rank 0|40|rank 1\n"));
}

TEST_F(Perfetto, PairsSpansRightWhereTimeGoesBackAndSaysSo) {
    const UsualPacket packet{.events = {{100}, {200, 0, 1}, {150}, {300, 0, 1}, {400}, {450, 0, 1}}};
    EXPECT_THAT(ask({{"metadata", usual_metadata()}, {"s", packet}}, {"select ts, dur, depth from slice"},
                    {"--span", "tick,tock"}),
                ElementsAre("100|100|0\n200|100|0\n400|50|0\n"));
    EXPECT_THAT(messages, HasSubstr("which Perfetto cannot show"));
}

TEST_F(Perfetto, HasProcessesThreadsAndTheirStatesThoughTwoHostsShareIds) {
    const auto turn = [](std::uint64_t ns, std::int64_t from, std::int64_t to) {
        return ScriptedEvent{
            0,
            ns,
            "sched_switch",
            {{"prev_tid", from}, {"prev_state", 1}, {"next_comm", to == 7 ? "main" : "aide"}, {"next_tid", to}}};
    };
    const std::vector<ScriptedEvent> events{turn(10, 0, 7),
                                            turn(20, 7, 8),
                                            {0, 25, "sched_waking", {{"tid", 7}}},
                                            turn(30, 8, 7),
                                            {0, 35, "lttng_statedump_process_state", {{"tid", 7}, {"pid", 7}}},
                                            {0, 36, "lttng_statedump_process_state", {{"tid", 8}, {"pid", 7}}},
                                            turn(40, 7, 0)};
    const std::string states =
        " from slice join thread_track on track_id = thread_track.id join thread using (utid) join process using "
        "(upid) where category = 'state'";
    EXPECT_THAT(
        ask(scripted_trace(events), {"select distinct pid, process.name, tid, thread.name" + states + " order by tid",
                                     "select ts, dur, slice.name" + states + " and tid = 7 order by ts"}),
        ElementsAre("7|main|7|main\n7|main|8|aide\n", "10|10|Running\n20|5|Blocked\n25|5|Ready\n30|10|Running\n"));
    Files two = scripted_trace(events, false, "", "a/");
    two.merge(scripted_trace(events, false, "", "b/"));
    EXPECT_THAT(ask(two, {"select count(distinct upid), count(distinct utid)" + states}), ElementsAre("2|4\n"));
}

TEST_F(Perfetto, HasCountersInTheirProcessesAndArrowsForFlows) {
    const auto set = [](std::uint64_t rank, std::uint64_t ns, std::int64_t value) {
        return ScriptedEvent{rank, ns, "counter", {{"name", "depth"}, {"value", value}}};
    };
    Files files = scripted_trace(
        {set(0, 1, 5), set(1, 2, -1), set(0, 3, 6), {0, 4, "put", {{"id", 1}}}, {1, 9, "get", {{"id", 1}}}}, true);
    files[".weft-rules.toml"] =
        R"(rule = [{ events = "put", does = "depart", keys = "id" }, { events = "get", does = "arrive", keys = "id" }])";
    EXPECT_THAT(ask(files, {"select ts, cast(value as int), t.name, process.name from counter join "
                            "process_counter_track t on track_id = t.id join process using (upid) order by ts",
                            arrows}),
                ElementsAre("1|5|depth (rank 0)|rank 0\n2|-1|depth (rank 1)|rank 1\n3|6|depth (rank 0)|rank 0\n",
                            "4|rank 0|9|rank 1\n"));
}

}  // namespace
}  // namespace weft::test
