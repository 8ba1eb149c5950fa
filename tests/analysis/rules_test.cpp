// Rule files and guesses, on traces whose answers are known by construction.
#include <fmt/core.h>

#include <random>

#include "analysis/understood.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::string refusal_of(const std::string& rules) {
    try {
        const Understood found{scripted_trace({{0, 0, "open", {{"door", 1}}}, {0, 1, "shut"}}), rules};
        return found.problems;
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
}

TEST(Guesses, PairNamesThatDifferInOneWord) {
    std::vector<ScriptedEvent> events;
    const char* const names[][2] = {{"io_entry", "io_exit"},
                                    {"GCStart_V1", "GCStop_V1"},
                                    {"app:enter_loop", "app:leave_loop"},
                                    {"start_up.begin", "start_up.end"},
                                    {"BEGIN", "END"},
                                    {"restart", "reend"},
                                    {"a_start", "b_stop"}};
    for (const auto& [begin, end] : names) {
        events.push_back({0, 10 * events.size(), begin});
        events.push_back({0, 10 * events.size(), end});
    }
    const Understood found{scripted_trace(events)};
    EXPECT_THAT(found.spans(),
                UnorderedElementsAre("io 1 10", "GC_V1 1 10", "app:loop 1 10", "start_up 1 10", "BEGIN..END 1 10"));
    EXPECT_THAT(found.text, HasSubstr("`BEGIN` and `END`, and 4 more pairs, begin and end spans"));
}

TEST(Guesses, NestWithinTheThreadThatAFieldNames) {
    for (const std::string field : {"context.thread_id", "context.task", "tid"}) {
        const auto event = [&](std::uint64_t ns, const char* name, std::int64_t thread) {
            return ScriptedEvent{0, ns, name, {{field, thread}}};
        };
        const Understood found{scripted_trace(
            {event(0, "job_start", 1), event(1, "job_start", 2), event(4, "job_stop", 1), event(9, "job_stop", 2)})};
        EXPECT_THAT(found.rows("spans", {"min_ns", "max_ns"}), ElementsAre("4 8")) << field;
        EXPECT_THAT(found.rows("assumed", {"thread"}), ElementsAre(field.substr(field.find('.') + 1)));
    }
}

TEST(Guesses, GiveNoTimeToASpanWhoseIdShowsThatItOverlaps) {
    const Understood found{scripted_trace({{0, 0, "job_start", {{"id", 1}}},
                                           {0, 1, "job_start", {{"id", 2}}},
                                           {0, 4, "job_stop", {{"id", 1}}},
                                           {0, 9, "job_stop", {{"id", 2}}}})};
    EXPECT_THAT(found.rows("spans", {"calls", "incomplete", "max_ns"}), ElementsAre("1 1 4"));
}

TEST(Guesses, GiveWayToRulesAndToPairs) {
    const Files files = scripted_trace({{0, 0, "job_start"}, {0, 2, "job_stop"}, {0, 7, "done"}});
    const Understood found{files, "[[rule]]\nevents = 'job_start'\nended_by = 'done'\ndoes = 'begin'"};
    EXPECT_THAT(found.spans(), ElementsAre("job_start 1 7"));
    EXPECT_THAT(found.json["assumed"], IsEmpty());
    const SampleTrace trace{files};
    const auto paired =
        nlohmann::json::parse(run({weft_command, "stats", "--json", "--span", "job_start,done", trace.path()}).out);
    EXPECT_EQ(paired["spans"].size(), 1);
    EXPECT_THAT(paired["assumed"], IsEmpty());
    EXPECT_THAT(run({weft_command, "info", trace.path()}).out, HasSubstr("Rules        1 pair of events guessed"));
}

TEST(Rules, TakeNamesFromDefinitionsOfTheirOwnScope) {
    const Files files = scripted_trace({{0, 0, "define", {{"id", 1}, {"text", "a"}}},
                                        {1, 1, "define", {{"id", 1}, {"text", "b"}}},
                                        {0, 10, "in", {{"id", 1}}},
                                        {0, 13, "out"},
                                        {1, 20, "in", {{"id", 1}}},
                                        {1, 25, "out"},
                                        {1, 30, "in", {{"id", 2}}},
                                        {1, 31, "out"}});
    const auto with = [&](const std::string& scope) {
        return Understood{
            files,
            "[[rule]]\nevents = 'in'\nended_by = 'out'\ndoes = 'begin'\nname = '{word[id]}'\n"
            "[[rule]]\nevents = 'define'\ndoes = 'define'\ntable = 'word'\nkeys = 'id'\nname = '{text}'\nwithin = '" +
                scope + "'"}
            .spans();
    };
    EXPECT_THAT(with("stream"), ElementsAre("b 1 5", "a 1 3", "word 2 1 1"));
    EXPECT_THAT(with("trace"), ElementsAre("b 2 8", "word 2 1 1"));
}

TEST(Rules, ADefinitionThatRefersToItselfStaysSmall) {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t ns = 0; ns < 200; ++ns) events.push_back({0, ns, "define", {{"id", ns < 100 ? 1 : 2}}});
    events.push_back({0, 300, "in", {{"id", 1}}});
    const Understood found{scripted_trace(events), R"(rule = [
        { events = "define", does = "define", table = "t", keys = "id", name = "x{t[id]}{t[id]}{t[id]}" },
        { events = "in", does = "begin", name = "{t[id]}" }])"};
    EXPECT_LT(found.spans().at(0).size(), 1000);
}

TEST(Rules, TakeTheThreadRankAndHostFromAnyField) {
    const auto event = [](std::uint64_t ns, const char* name, const char* who, std::int64_t place) {
        return ScriptedEvent{0, ns, name, {{"who", who}, {"place", place}, {"one", 1}}};
    };
    const Files files = scripted_trace({event(0, "a_begin", "x", 5), event(1, "a_begin", "y", 6),
                                        event(3, "a_end", "x", 5), event(9, "a_end", "y", 6)});
    const auto owners = [&](const std::string& contexts) {
        return Understood{files, "[context]\n" + contexts}.rows("spans/0/by_owner", {"owner", "inclusive_ns"});
    };
    EXPECT_THAT(owners("thread = 'who'"), ElementsAre("y 8", "x 3"));
    EXPECT_THAT(owners("thread = 'place'\nthread_name = 'who'"), ElementsAre("y [6] 8", "x [5] 3"));
    EXPECT_THAT(owners("rank = 'place'"), ElementsAre("rank 6 8", "rank 5 3"));
    EXPECT_THAT(Understood(files, "[context]\nthread = 'one'\nhost = 'who'").rows("threads", {"host", "tid"}),
                ElementsAre("x 1", "y 1"));
}

TEST(Rules, TakeTheTimeFromAFieldWhereThereIsNoClock) {
    const Files files{
        {"metadata",
         "/* CTF 1.8 */ typealias integer { size = 8; } := u8; trace { major = 1; minor = 8; byte_order = le; };"
         "stream { event.header := struct { u8 id; }; };"
         "event { id = 0; name = a_begin; fields := struct { u8 tick; }; };"
         "event { id = 1; name = a_end; fields := struct { u8 tick; }; };"},
        {"data", std::string{0, 5, 1, 8}}};
    EXPECT_THAT(Understood(files, "tracer.time_hz = 1000\ncontext.time = 'tick'").spans(), ElementsAre("a 1 3000000"));

    // As the viewer does for the range in view.
    const SampleTrace trace{files};
    write_file(trace / ".weft-rules.toml", "context.time = 'tick'");
    Reader reader{trace.path()};
    pass_of(reader).apply_range_to_field_times();
    reader.select({.begin_ns = 6});
    const analysis::Totals totals = analysis::add_up(reader, {});
    EXPECT_EQ(totals.events, 1);
    EXPECT_TRUE(totals.spans.at(0).times.inclusive_ns == 2);
}

TEST(Rules, MakeCountersThatALossEnds) {
    const std::string rules = R"(rule = [
        { events = "level", does = "count_each", within = "trace" },
        { events = "push", does = "add", name = "queue", fields.value = "n", unless.n = [0, 9] },
        { events = "pop", does = "subtract", name = "queue" }])";
    std::vector<ScriptedEvent> events{{0, 0, "level", {{"oil", 10}, {"note", ""}}},
                                      {0, 0, "push", {{"n", 3}}},
                                      {0, 5, "push", {{"n", 9}}},
                                      {0, 10, "pop"},
                                      {0, 30, "level", {{"oil", -2}, {"note", ""}}},
                                      {0, 40, "last"}};
    const std::vector<std::string> keys{"name", "min", "mean", "max"};
    EXPECT_THAT(Understood(scripted_trace(events), rules).rows("counters", keys),
                ElementsAre("oil -2 7.0 10", "queue 2 2.25 3"));
    EXPECT_THAT(Understood(scripted_trace(events), rules, {.begin_ns = 20}).rows("counters", keys),
                ElementsAre("oil -2 4.0 10", "queue 2 2.0 2"));
    events.push_back({0, 1000, "push", {{"n", 50}}, 1});
    const Understood lossy{scripted_trace(events), rules};
    EXPECT_THAT(lossy.rows("counters", keys), ElementsAre("oil -2 7.0 10", "queue 2 2.25 3"));
    EXPECT_THAT(lossy.problems, HasSubstr("`queue` ends where events are lost"));
}

TEST(Rules, APictureWithoutSpansHasTheCounters) {
    const auto set = [](std::uint64_t ns, std::int64_t value) {
        return ScriptedEvent{0, ns, "counter", {{"name", "a<b"}, {"value", value}}};
    };
    const SampleTrace trace{scripted_trace({set(0, 2), set(16, 8), set(32, 8)})};
    const std::string picture = run({weft_command, "view", "--output", "-", trace.path()}).out;
    EXPECT_THAT(picture, HasSubstr(">a&lt;b: 2 to 8<"));
    for (const std::string height : {"9", "36"})
        EXPECT_THAT(picture, HasSubstr("height=\"" + height + "\" class=\"plot\""));
}

TEST(Rules, MakeFlowsOnlyOfKeysThatAreSure) {
    const auto event = [](std::uint64_t stream, std::uint64_t ns, const char* name, std::int64_t id) {
        return ScriptedEvent{stream, ns, name, {{"id", id}}};
    };
    const Understood found{
        scripted_trace({event(0, 0, "put", 1), event(0, 1, "put", 2), event(0, 2, "put", 2), event(1, 7, "get", 1),
                        event(1, 8, "get", 2), event(1, 9, "get", 3), event(0, 20, "put", 1), event(1, 23, "get", 1)}),
        R"(rule = [{ events = "put", does = "depart", keys = "id", name = "job" }, { events = "get", does = "arrive", keys = "id" }])"};
    EXPECT_THAT(found.rows("flows", {"name", "count", "min_ns", "max_ns"}), ElementsAre("job 2 3 7"));
    EXPECT_THAT(found.rows("flows/0/worst", {"ns", "begin_ns"}), ElementsAre("7 0", "3 20"));
    EXPECT_THAT(found.rows("flows/0/histogram", {"from_ns", "count"}), ElementsAre("2 1", "4 1"));
}

TEST(Rules, TravelHiddenInTheTracesFolderOrAboveIt) {
    for (const std::string folder : {"", "session/", "session/trace/"}) {
        Files files = scripted_trace({{0, 0, "open"}, {0, 4, "shut"}}, false, "", "session/trace/");
        std::string& rules = files[folder + ".weft-rules.toml"] =
            "\xEF\xBB\xBF[[rule]]\r\nevents = 'open'\r\nended_by = 'shut'\r\ndoes = 'begin'\r\n";
        EXPECT_THAT(Understood{files}.spans(), ElementsAre("open 1 4")) << folder;
        rules += "nmae = 'x'";
        const Understood mistaken{files};
        EXPECT_THAT(mistaken.spans(), IsEmpty());
        EXPECT_THAT(mistaken.problems,
                    HasSubstr(".weft-rules.toml:5: `nmae` has no meaning here; did you mean `name`?"));
    }
}

TEST(Rules, AMistakeGetsItsLineAndASuggestion) {
    const std::string start = "\n[[rule]]\nevents = 'open'\n";
    EXPECT_THAT(refusal_of(start + "does = 'begin'\nname = '{dor}'"),
                HasSubstr(":2: event `open` has no field `dor` of a type that suits this rule; did you mean `door`?"));
    EXPECT_THAT(refusal_of(start + "does = 'begin'\nended_by = 'shat'"),
                HasSubstr(":2: no event is named `shat`; did you mean `shut`?"));
    EXPECT_THAT(refusal_of(start + "does = 'begin'\nname = '{rooms[door]}'"),
                HasSubstr(":5: no rule defines the table `rooms`"));
    EXPECT_THAT(refusal_of(start + "does = 'count'"), HasSubstr(":2: this rule needs `fields.value`"));
    EXPECT_THAT(refusal_of(start + "does = 'wake_thread'\nfields.thread = 'door?'"), HasSubstr("without a `?`"));
    EXPECT_THAT(refusal_of("\n[context]\nthread = 'doors'"), HasSubstr(":3: no event has a field `doors`"));
    EXPECT_THAT(refusal_of("[tracer]\nwhen = { tracer_name = 'other' }"), HasSubstr(":1: no trace is of this tracer"));
    EXPECT_THAT(refusal_of(std::string(2 << 20, '#')), HasSubstr("at most 1 MiB"));
}

TEST(Rules, TheBuiltInFilesAreRight) {
    std::size_t rules = 0;
    for (const analysis::BuiltInFile& file : analysis::built_in_files()) {
        EXPECT_EQ(file.rules().tracer.signs.size(), file.tracer().signs.size());
        EXPECT_EQ(file.rules().tracer.imitated_by, file.tracer().imitated_by);
        rules += file.rules().rules.size();
    }
    EXPECT_GT(rules, 100);
}

// Whatever a user's rules make of whatever events, the answer is a refusal or a report.
TEST(Rules, AnyActionOnAnyFieldsIsSafe) {
    const Lines actions = lines_of(
        "begin\nend\ncount\ncount_each\nadd\nallocate\nrelease\ndepart\narrive\nopen_file\nclose_file\n"
        "duplicate_file\nclose_some_files\nmove_data\nfinish_file_call\ndescribe_file\nswitch_threads\n"
        "wake_thread\nstart_thread\nexec\nend_thread\nname_thread\nenter_timer\nsample\ndefine_frame\n");
    std::mt19937 random{1};
    const auto below = [&](std::size_t limit) { return static_cast<std::int64_t>(random() % limit); };
    std::size_t reports = 0;
    for (int round = 0; round < 150; ++round) {
        std::string rules = round % 3 == 0 ? "context.thread = 'b'\n" : round % 7 == 0 ? "context.rank = 'b'\n" : "";
        for (int i = 0; i < 8; ++i) {
            const std::string& action = actions[below(actions.size())];
            const bool is_edge = action == "begin" || action == "end";
            rules += fmt::format(
                "[[rule]]\nevents = 'e{}'\ndoes = '{}'\nname = '{{t}}'\n{}{}within = '{}'\n"
                "fields = {{ thread = 'a', thread_name = 't', previous_thread = 'b', value = 'b', id = 'a', bytes = "
                "'b', "
                "source = 'a', result = 'b', path = 't', exponent = 'a' }}\n",
                below(4), action, is_edge && below(2) == 0 ? "" : "keys = 'a'\n",
                is_edge ? std::array{"", "kind = 'interrupt'\n", "kind = 'system call'\n"}[below(3)] : "",
                std::array{"thread", "stream", "cpu", "process", "all"}[below(5)]);
        }
        std::vector<ScriptedEvent> events;
        for (std::uint64_t ns = 0; ns < 60; ++ns) {
            events.push_back(
                {random() % 2,
                 ns,
                 fmt::format("e{}", below(4)),
                 {{"a", below(4)}, {"b", below(9) == 0 ? INT64_MIN : below(5) - 1}, {"t", below(2) == 0 ? "x" : ""}},
                 below(30) == 0 ? 1U : 0U});
        }
        const Selection selection{.begin_ns = round % 2 == 0 ? std::optional<Int128>{20} : std::nullopt};
        reports += Understood{scripted_trace(events), rules, selection}.json["events"] > 0 ? 1 : 0;
    }
    EXPECT_EQ(reports, 150);
}

}  // namespace
}  // namespace weft::test
