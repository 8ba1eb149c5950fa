// Copies as CTF: conversion, repair, and the copy for Trace Compass.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "output/output.hpp"
#include "reader/random_metadata.hpp"
#include "reader/scripted_trace.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Purpose = output::CtfOptions::Purpose;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Copy {
    Copy(const Files& files, output::OutputOptions options, const Selection& selection = {}) : original(files) {
        Reader reader{original.path()};
        reader.select(selection);
        options.path = path;
        output::Output output{options, {}};
        output.write_all(reader);
        output.publish();
        report = output.report();
    }
    Reading read() const {
        Reader reader{path};
        return read_rest(reader);
    }

    SampleTrace original;
    TemporaryFolder parent;
    fs::path path = parent / "copy";
    std::string report;
};

std::string jsonl(const fs::path& trace) { return run({weft_command, "convert", "--to", "jsonl", trace}).out; }

// The values in order, whatever their kinds and however they are nested, without the counts that a copy adds.
void add_leaves(const FieldView& field, std::string& text) {
    if (field.name().ends_with("_length") || field.name().ends_with("_selector")) return;
    if (field.kind() == FieldKind::blob) {
        for (const unsigned char byte : field.bytes()) text += std::to_string(byte) + ' ';
    } else if (field.kind() > FieldKind::blob) {
        for (const FieldView part : field) add_leaves(part, text);
    } else if (field.kind() == FieldKind::boolean) {
        text += field.as<bool>() ? "1 " : "0 ";
    } else {
        text += (field.kind() == FieldKind::string ? field.as<std::string>() : dump(field)) + ' ';
    }
}

std::vector<std::string> leaves(const fs::path& trace) {
    std::vector<std::string> events;
    Reader reader{trace};
    for (const EventView& event : reader) {
        std::string& text = events.emplace_back(event.name());
        for (const FieldView root : {event.common_context(), event.specific_context(), event.payload()})
            add_leaves(root, text);
    }
    return events;
}

TEST(Copy, RandomSchemasKeepTheirValuesAndOpenInBabeltrace) {
    WEFT_NEEDS_PROGRAM("babeltrace21");
    std::size_t events = 0;
    EXPECT_TRUE(rc::check([&] {
        std::mt19937_64 random{*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())};
        const Files files{{"metadata", random_metadata(random)}, {"stream", random_data(random, 1500)}};
        for (const output::OutputOptions& options : std::initializer_list<output::OutputOptions>{
                 {.format = "ctf2"}, {.format = "ctf"}, {.format = "ctf", .purpose = Purpose::repair}}) {
            const Copy copy{files, options};
            const std::vector<std::string> expected = leaves(copy.original.path());
            RC_ASSERT(leaves(copy.path) == expected);
            RC_ASSERT(copy.read().messages.empty());
            RC_LOG() << read_file(copy.path / "metadata");
            const Outcome counted = run({"babeltrace21", copy.path, "-c", "sink.utils.counter", "-p", "step=+0"});
            RC_LOG() << counted.err;
            RC_ASSERT(expected.empty() ||
                      counted.out.find(fmt::format(" {} Event message", expected.size())) != std::string::npos);
            events += expected.size();
        }
    }));
    EXPECT_GT(events, 1000);
}

TEST(Copy, ThereAndBackChangesNothingThatIsShown) {
    const Copy newer{
        {{"metadata", usual_metadata("freq = 1000000000; offset_s = 5; offset = 7;", "hostname = \"a\\\"b\";")},
         {"a", usual_stream(0)},
         {"b", usual_stream(1)}},
        {.format = "ctf2"}};
    const fs::path older = newer.parent / "older";
    ASSERT_EQ(run({weft_command, newer.path, "-o", "ctf", "-w", older}).status, 0);
    const auto shown = [](const fs::path& trace) {
        return run({weft_command, "-f", "loglevel,emf,trace:hostname", "--clock-cycles", trace}).out;
    };
    for (const fs::path& copy : {newer.path, older}) {
        EXPECT_EQ(jsonl(copy), jsonl(newer.original.path()));
        EXPECT_EQ(shown(copy), shown(newer.original.path()));
    }
    for (const std::string& babeltrace : babeltraces) {
        WEFT_NEEDS_PROGRAM(babeltrace);
        const Outcome outcome = run({babeltrace, older});
        EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 24) << babeltrace;
        EXPECT_EQ(outcome.err, "") << babeltrace;
    }
}

TEST(Copy, ALengthFromAHeaderAddsNoField) {
    const Files files{
        {"metadata",
         tsdl_types +
             "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u8 n; }; };"
             "stream { packet.context := struct { u8 a[trace.packet.header.n]; }; event.header := struct { u8 m; }; };"
             "event { name = e; fields := struct { u8 b[stream.event.header.m]; }; };"},
        {"s", from_hex("02 0a 0b  01 0c  00  02 0d 0e")}};
    for (const char* format : {"ctf", "ctf2"}) {
        const Copy copy{files, {.format = format}};
        EXPECT_EQ(jsonl(copy.path), jsonl(copy.original.path()));
    }
    EXPECT_THAT(Copy(files, {.format = "ctf", .purpose = Purpose::repair}).read().events,
                ElementsAre("e{b_length=1,b=[12]}", "e{b_length=0,b=[]}", "e{b_length=2,b=[13,14]}"));
}

TEST(Copy, TrimsFiltersAndKeepsTheLossesInItsRange) {
    const Files files = scripted_trace({{0, 10, "a", {{"n", 1}}},
                                        {0, 20, "a", {{"n", 2}}, 3},
                                        {0, 30, "a", {{"n", 3}}},
                                        {0, 40, "b", {{"n", 4}}, 4},
                                        {0, 50, "a", {{"n", 5}}},
                                        {0, 60, "b", {{"n", 6}}, 5},
                                        {0, 70, "a", {{"n", 7}}, 6}});
    const Reading reading =
        Copy{files, {.format = "ctf"}, {.begin_ns = 25, .end_ns = 65, .where = "event == 'a'"}}.read();
    EXPECT_THAT(reading.numbers, ElementsAre(3, 5));
    EXPECT_THAT(reading.times, ElementsAre(30, 50));
    EXPECT_THAT(reading.messages, HasSubstr("discarded 9 events"));
    EXPECT_THAT(Copy(files, {.format = "ctf"}, {.begin_ns = 99}).read().problems, IsEmpty());
}

TEST(Copy, MergesTracesIntoOneInTheSameOrder) {
    Files files = scripted_trace({{0, 10, "a", {{"n", 1}}}, {1, 10, "b", {{"n", 2}}}}, false,
                                 R"(hostname = "x"; site = 1;)", "p/");
    files.merge(scripted_trace({{0, 10, "b", {{"n", 3}}}, {0, 5 + 10, "c", {{"n", 4}}}}, false,
                               R"(hostname = "y"; site = 1;)", "q/"));
    const Copy copy{files, {.format = "ctf"}};
    EXPECT_THAT(copy.read().numbers, ElementsAre(1, 2, 3, 4));
    const Reader reader{copy.path};
    ASSERT_EQ(reader.traces().size(), 1);
    EXPECT_EQ(reader.event_class_count(), 3);
    EXPECT_EQ(reader.streams()[2].files.front(), "cpu-0-2");
    EXPECT_THAT(read_file(copy.path / "metadata"),
                HasSubstr("trace1_hostname = \"x\";\n    site = 1;\n    trace2_hostname = \"y\";"));
}

TEST(Copy, AFastClockKeepsTheOrderWithinANanosecond) {
    const Copy copy{{{"metadata", usual_metadata("freq = 1000000000000;")},
                     {"a", UsualPacket{0, 0, {{1900, 2}}}},
                     {"b", UsualPacket{1, 0, {{1100, 1}}}}},
                    {.format = "ctf"}};
    EXPECT_THAT(copy.read().numbers, ElementsAre(1, 2));
}

TEST(Repair, StartsAsFewStreamsAsTimeGoingBackNeeds) {
    UsualPacket packet;
    for (const std::uint32_t time : {10, 50, 20, 60, 30, 70, 15}) packet.events.push_back({time, time});
    const Copy copy{{{"metadata", usual_metadata()}, {"s", packet}}, {.format = "ctf", .purpose = Purpose::repair}};
    const Reading reading = copy.read();
    EXPECT_THAT(reading.times, ElementsAre(10, 15, 20, 30, 50, 60, 70));
    EXPECT_EQ(reading.numbers, reading.times);
    EXPECT_THAT(reading.problems, IsEmpty());
    EXPECT_THAT(copy.report, HasSubstr("Started 2 new streams"));

    packet.events.clear();
    for (std::uint32_t time = 2000; time > 0; --time) packet.events.push_back({time});
    EXPECT_THROW(Copy({{"metadata", usual_metadata()}, {"s", packet}}, {.format = "ctf"}), std::runtime_error);
}

TEST(Repair, PutsAllStreamsOnOneClockAndKeepsTheirTimes) {
    const Files files{{"p/metadata", usual_metadata("freq = 32768; offset_s = -3;")},
                      {"p/s", usual_stream(0, 1)},
                      {"q/metadata", usual_metadata("freq = 3000000000; offset_s = 1700000000; offset = 5;")},
                      {"q/s", usual_stream(0, 1)}};
    const Copy copy{files, {.format = "ctf", .purpose = Purpose::repair}};
    EXPECT_EQ(copy.read().times, read(files).times);
    EXPECT_THAT(copy.read().problems, IsEmpty());
    EXPECT_THAT(copy.report, HasSubstr("one clock"));
}

TEST(Repair, RandomDamageLeavesACleanCopyOfAllThatCanBeRead) {
    EXPECT_TRUE(rc::check([](std::uint64_t seed) {
        std::mt19937_64 random{seed};
        Files files{{"metadata", usual_metadata()}, {"a", usual_stream(0, 6)}, {"b", usual_stream(1, 6)}};
        for (int i = 0; i < 6; ++i) files["a"][random() % files["a"].size()] = static_cast<char>(random());
        files["b"].resize(random() % files["b"].size());
        const auto sorted = [](const Reading& reading) {
            std::multiset<std::pair<std::int64_t, std::string>> events;
            for (std::size_t i = 0; i < reading.events.size(); ++i) events.emplace(reading.times[i], reading.events[i]);
            return events;
        };
        const Reading mended = Copy{files, {.format = "ctf", .purpose = Purpose::repair}}.read();
        RC_ASSERT(sorted(mended) == sorted(read(files)));
        RC_LOG() << mended.messages;
        RC_ASSERT(
            std::ranges::none_of(mended.problems, [](const Problem& problem) { return is_error(problem, true); }));
    }));
}

const output::OutputOptions for_trace_compass{.format = "ctf", .purpose = Purpose::trace_compass};

TEST(TraceCompass, EveryBabeltraceShowsTheChosenOrder) {
    std::vector<ScriptedEvent> events;
    for (std::int64_t n = 0; n < 30; ++n)
        events.push_back({static_cast<std::uint64_t>(n * 7 % 5), n < 20 ? 100U : 110U, "e", {{"n", n}}});
    const Copy copy{scripted_trace(events), for_trace_compass, {.tie_breaks = {TieBreak::field("n")}}};
    EXPECT_THAT(copy.report, HasSubstr("Moved 29 events to break ties, by at most 19 ns."));
    for (const std::string& babeltrace : babeltraces) {
        WEFT_NEEDS_PROGRAM(babeltrace);
        const std::string text = run({babeltrace, copy.path}).out;
        std::size_t at = 0;
        for (int n = 0; n < 30; ++n)
            ASSERT_NE(at = text.find(fmt::format("{{ n = {} }}", n), at), std::string::npos) << babeltrace << text;
    }
}

TEST(TraceCompass, WhatItMisreadsIsWrittenAnotherWay) {
    const auto event = [](const char* text) { return std::string{Bytes{}.u32(0x3DCCCCCD).text(text).u64(1)}; };
    const Copy copy{
        {{"metadata", tsdl_with_fields("floating_point { exp_dig = 8; mant_dig = 24; } real; string text; u8 none[0];"
                                       "enum : u64 { any = 0 ... 18446744073709551615 } state;")},
         {"s", event("plain") + event("été")}},
        for_trace_compass};
    EXPECT_THAT(copy.read().events,
                ElementsAre(R"(e{real="0.1",text="plain",none_length=0,none=[],state=1})",
                            R"(e{real="0.1",text_length=5,text="été",none_length=0,none=[],state=1})"));
    EXPECT_THAT(run({weft_command, "check", "--strict", copy.path}).out, HasSubstr("no findings"));
}

TEST(TraceCompass, RegionsBecomeFunctionsWithSymbols) {
    const Copy copy{scripted_trace(uneven_steps(), true), for_trace_compass};
    const std::string symbols = read_file(copy.path / ".symbols.txt");
    std::map<std::int64_t, std::vector<std::string>> stacks;
    int calls = 0;
    Reader reader{copy.path};
    reader.select({.events = {"func_*"}});
    for (const EventView& event : reader) {
        const std::string symbol =
            fmt::format("{:016x} T {}\n", event["addr"].as<std::uint64_t>(), event["span"].as<std::string>());
        EXPECT_THAT(symbols, HasSubstr(symbol));
        std::vector<std::string>& stack = stacks[event["vtid"].as<std::int64_t>()];
        if (event.name() == "func_entry") {
            stack.push_back(symbol);
            continue;
        }
        ASSERT_EQ(stack.at(stack.size() - 1), symbol);
        stack.pop_back();
        ++calls;
    }
    EXPECT_EQ(calls, 18);
    EXPECT_EQ(stacks.size(), 3);
    EXPECT_THAT(read_file(copy.path / "metadata"), testing::AllOf(HasSubstr("domain = \"ust\""), HasSubstr("} vtid;")));
    EXPECT_THAT(run({weft_command, "check", "--strict", copy.path}).out, HasSubstr("no findings"));
    EXPECT_THAT(run({weft_command, "stats", copy.path}).out, testing::Not(HasSubstr("Function")));
}

TEST(TraceCompass, UnderLttngsNameTheFunctionEventsAreLttngs) {
    std::vector<ScriptedEvent> events = uneven_steps();
    for (ScriptedEvent& event : events)
        event.fields.emplace_back("context.vtid", static_cast<std::int64_t>(1 + event.stream));
    const Copy copy{scripted_trace(events, false, R"(tracer_name = "lttng-ust"; tracer_major = 2;)"),
                    for_trace_compass};
    EXPECT_THAT(read_file(copy.path / "metadata"),
                testing::AllOf(HasSubstr("\"lttng_ust_cyg_profile:func_entry\""), HasSubstr("} _vtid;")));
}

}  // namespace
}  // namespace weft::test
