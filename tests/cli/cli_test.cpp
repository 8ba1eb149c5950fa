// The weft command as a script sees it, and beside Babeltrace.
#include <gmock/gmock.h>

#include <algorithm>

#include "reader/sample_trace.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

Outcome run_on(Words command, const Words& options, const std::filesystem::path& trace) {
    command.insert(command.end(), options.begin(), options.end());
    command.push_back(trace);
    return run(command);
}

Outcome weft(const Words& options, const std::filesystem::path& trace) {
    return run_on({weft_command}, options, trace);
}

void expect_as_babeltrace(const Words& options, const std::filesystem::path& trace) {
    const Outcome ours = weft(options, trace), theirs = run_on({"babeltrace21"}, options, trace);
    EXPECT_EQ(ours.status, 0) << ours.err;
    EXPECT_EQ(theirs.status, 0) << theirs.err;
    EXPECT_NE(ours.out, "");
    EXPECT_EQ(ours.out, theirs.out);
}

std::string spread_stream(std::uint64_t stream) {
    std::string bytes;
    for (std::uint64_t sequence = stream; sequence < stream + 4; ++sequence) {
        UsualPacket packet = usual_packet(stream, sequence);
        for (UsualEvent& event : packet.events) event.time *= 10'000'000;
        bytes += packet;
    }
    return bytes;
}

Files host_files() {
    return {{"ust/metadata", usual_metadata("freq = 1000000000; offset_s = 1700000000; absolute = true;",
                                            R"(hostname = "lab"; domain = "ust"; procname = "pump"; vpid = 42;)")},
            {"ust/a", spread_stream(0)},
            {"ust/b", spread_stream(1)}};
}

TEST(Babeltrace, ItsFlagsGiveItsOutput) {
    WEFT_NEEDS_PROGRAM("babeltrace21");
    const SampleTrace trace{host_files()};
    for (const Words& options : std::initializer_list<Words>{
             {},
             {"convert"},
             {"-i", "ctf", "-o", "text"},
             {"-o", "dummy"},
             {"--color=never"},
             {"--no-delta"},
             {"--clock-cycles"},
             {"--clock-seconds"},
             {"--clock-date"},
             {"--clock-gmt", "--clock-date"},
             {"--clock-cycles", "--no-delta"},
             {"--clock-offset=-3600"},
             {"--clock-offset", "5", "--clock-offset-ns", "-17"},
             {"--clock-force-correlate"},
             {"--names=all"},
             {"--names=none"},
             {"-n", "scope,header"},
             {"-n", "ctx", "-n", "args"},
             {"-n", "header", "--no-delta"},
             {"--fields=all"},
             {"-f", "trace"},
             {"-f", "trace:domain,loglevel"},
             {"-f", "emf"},
             {"-f", "all", "-n", "all"},
             {"--begin=1700000001.1"},
             {"--end", "1700000002.21"},
             {"-b", "17:13:21.5", "-e", "17:13:23"},
             {"--clock-gmt", "--begin=22:13:22"},
             {"--timerange=[2023-11-14 17:13:21.1,2023-11-14 17:13:22]"},
             {"--timerange", "1700000001,1700000002"},
             {"--stream-intersection"},
         }) {
        const Outcome theirs = run_on({"env", "TZ=EST5", "babeltrace21"}, options, trace.path());
        const Outcome ours = run_on({"env", "TZ=EST5", weft_command}, options, trace.path());
        EXPECT_EQ(theirs.status, 0) << theirs.err;
        EXPECT_EQ(ours.out, theirs.out) << testing::PrintToString(options);
        EXPECT_EQ(ours.err, "");
    }
    expect_as_babeltrace({"-o", "ctf-metadata"}, trace / "ust");
}

TEST(Babeltrace, ItsColorsAreOurs) {
    WEFT_NEEDS_PROGRAM("babeltrace21");
    const SampleTrace trace{host_files()};
    for (const Words& options : {Words{"--color=always"}, Words{"--color=always", "--names=all"}}) {
        std::string theirs =
            run_on({"env", "TERM=xterm", "BABELTRACE_TERM_COLOR=always", "babeltrace21"}, options, trace.path()).out;
        theirs.resize(theirs.rfind('\n') + 1);  // it resets the terminal once more as it exits
        EXPECT_EQ(weft(options, trace.path()).out, theirs);
    }
}

TEST(Babeltrace, ItsOrderForEqualTimesIsOurs) {
    WEFT_NEEDS_PROGRAM("babeltrace21");
    Files files;
    std::uint64_t n = 0;
    for (const auto& [folder, uuid] : {std::pair{"a", "9"}, {"b", ""}, {"c", "1"}, {"d", ""}}) {
        files[folder + std::string{"/metadata"}] =
            tsdl_types + "trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u8 stream_id; }; " +
            (*uuid != 0 ? "uuid = \"" + std::string{uuid} + "0000000-0000-0000-0000-000000000000\";" : "") +
            "}; clock { name = c; freq = 1000; absolute = true; };";
        for (const char* id : {"0", "1"}) {
            files[folder + std::string{"/metadata"}] +=
                "stream { id = " + std::string{id} +
                "; packet.context := struct { u64 timestamp_begin; }; }; event { name = e; stream_id = " + id +
                "; fields := struct { u8 n; }; };";
        }
        for (const auto& [name, stream_class] : {std::pair{"/s1", 1}, {"/s10", 0}, {"/s2", 0}})
            files[folder + std::string{name}] = Bytes{}.u8(stream_class).u64(5).u8(++n).u8(100);
    }
    const SampleTrace trace{files};
    expect_as_babeltrace({}, trace.path());
    // Given one by one, the traces have no names to tell them apart.
    expect_as_babeltrace({trace / "d", trace / "c", trace / "b"}, trace / "a");
}

TEST(Command, DamageGivesEveryOtherEventAndStatusOne) {
    const SampleTrace trace{
        {{"metadata", usual_metadata()}, {"s", overwritten(usual_stream(0), 256 + UsualPacket::head_bytes, "9")}}};
    const Outcome printed = weft({"print"}, trace.path());
    EXPECT_EQ(printed.status, 1);
    EXPECT_EQ(std::ranges::count(printed.out, '\n'), 8);
    EXPECT_THAT(printed.err,
                testing::StartsWith((trace / "s").string() + ": byte 340: error: event id 57 is not in the metadata"));
    EXPECT_EQ(std::ranges::count(printed.err, '\n'), 1);
    for (const Words& command : {Words{"check"}, Words{"info"}, Words{"convert", "--to", "JSONL"}})
        EXPECT_EQ(weft(command, trace.path()).status, 1) << command[0];
    EXPECT_EQ(weft({}, trace / "absent").status, 1);
}

TEST(Command, AWrongCommandLineIsStatusTwoAndNamed) {
    const SampleTrace trace{host_files()};
    for (const auto& [options, expected] : std::initializer_list<std::pair<Words, std::string>>{
             {{"-c", "sink.text.details"}, "sink.text.details"},
             {{"query"}, "Babeltrace's `query` is not supported"},
             {{"-o", "csv"}, "write `weft convert --to csv`"},
             {{"prnt"}, "did you mean `print`?"},
             {{"veiw"}, "did you mean `view`?"},
             {{"--begn=5"}, "did you mean `--begin`?"},
             {{"--begin", "noon"}, "`noon` is not a time"},
             {{"-b", "5", "-e", "4"}, "ends before it begins"},
             {{"--tie-break", "random"}, "is not a tie-break"},
             {{"--tie-break", "field:txt"}, "did you mean `text`?"},
             {{"convert", "--to", "xml"}, "use one of csv"},
         }) {
        const Outcome outcome = weft(options, trace.path());
        EXPECT_EQ(outcome.status, 2) << expected;
        EXPECT_THAT(outcome.err, HasSubstr(expected));
        EXPECT_EQ(outcome.out, "");
    }
}

TEST(Command, SelectsAndSaysWhyNothingMatched) {
    const SampleTrace trace{host_files()};
    EXPECT_EQ(weft({"--event", "tock", "--stream", "1-3", "--begin", "+4.2s", "-n", "none"}, trace.path()).out,
              "[22:13:24.310000000] (+?.????????\?) lab:pump:(42) tock: { 1 }, { 431, \"x\" }\n");
    EXPECT_THAT(
        weft({"--begin", "2030-01-01"}, trace.path()).err,
        HasSubstr(
            "the range of time is outside the trace; that runs from 1700000000.000000000 s (2023-11-14 22:13:20)"));
}

TEST(Command, RefusesAnEventThatNoClassHas) {
    const SampleTrace trace{host_files()};
    for (const char* command : {"print", "check", "info", "stats"}) {
        for (const char* names : {"tcok", "tick,tcok", "x*"}) {
            const Outcome outcome = weft({command, "--event", names}, trace.path());
            EXPECT_EQ(outcome.status, 2) << command << ' ' << names;
            EXPECT_EQ(outcome.out, "");
        }
    }
    EXPECT_THAT(weft({"--event", "tcok"}, trace.path()).err,
                HasSubstr("no event is named `tcok`; did you mean `tock`?"));
}

TEST(Command, OutputNeverReplacesATrace) {
    const SampleTrace trace{host_files()};
    const TemporaryFolder folder;
    const std::string file = folder / "out";
    EXPECT_EQ(weft({"-w", file}, trace.path()).status, 0);
    EXPECT_EQ(read_file(file), weft({}, trace.path()).out);
    EXPECT_EQ(weft({"convert", "--to", "jsonl", "--output", file}, trace.path()).status, 1);
    EXPECT_EQ(weft({"convert", "--to", "jsonl", "--output", file, "--force"}, trace.path()).status, 0);
    EXPECT_THAT(read_file(file),
                testing::StartsWith(
                    R"({"ns":1700000000000000000,"name":"tick","stream":0,"file":"ust/a","context":{"cpu_id":0})"));

    EXPECT_EQ(weft({"-w", trace / "ust" / "a"}, trace.path()).status, 1);
    EXPECT_EQ(read_file(trace / "ust" / "a"), spread_stream(0));
    const Outcome full = weft({"-w", "/dev/full"}, trace.path());
    EXPECT_EQ(full.status, 1);
    EXPECT_THAT(full.err, HasSubstr("No space left"));
}

TEST(Command, AClosedPipeEndsItQuietly) {
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"s", usual_stream(0, 5000)}}};
    const Outcome outcome =
        run({"bash", "-c", R"(set -o pipefail; "$0" "$1" | head -n 1)", weft_command, trace.path()});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace weft::test
