// What only a whole program shows: its environment, its start and end, instrumented functions, and Fortran.

#include "support/manual.hpp"
#include "writer/helpers.hpp"

#include <weft/writer.hpp>

#include <cstring>
#include <sstream>
#include <thread>

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;

Names names(const std::vector<Printed>& events) {
    Names result(events.size());
    std::transform(events.begin(), events.end(), result.begin(), std::mem_fn(&Printed::name));
    return result;
}

struct Programs : WriterTest {
    // Runs `env WORDS...` on a fresh folder.
    Outcome run_with(Names words) const {
        fs::remove_all(folder);
        words.insert(words.begin(), "env");
        Outcome outcome = run(words);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome;
    }

    Names recorded_with(Names variables) const {
        variables.insert(variables.end(), {program("levels"), folder});
        EXPECT_EQ(run_with(variables).err, "");
        return names(read_trace(folder));
    }
};

TEST_F(Programs, PatternsTurnEventsOnAndOff) {
    EXPECT_THAT(recorded_with({"WEFT_EVENTS="}), ElementsAre("mpi:abort", "mpi:send", "mpi:test", "io:read"));
    EXPECT_THAT(recorded_with({"WEFT_EVENTS=-mpi:*"}), ElementsAre("io:read"));
    EXPECT_THAT(read_file(folder / "metadata"), testing::Not(HasSubstr("mpi:")));
    EXPECT_THAT(recorded_with({"WEFT_EVENTS= MPI:* , !mpi:test,"}), ElementsAre("mpi:abort", "mpi:send"));
    EXPECT_THAT(recorded_with({"WEFT_EVENTS=-*,*:send"}), ElementsAre("mpi:send"));
    EXPECT_THAT(recorded_with({"WEFT_EVENTS=-*"}), ElementsAre());
    EXPECT_EQ(audit(folder).file_bytes.size(), 0);
}

TEST_F(Programs, ALevelTurnsOffWhatIsLessImportant) {
    EXPECT_THAT(recorded_with({"WEFT_LEVEL= Warn "}), ElementsAre("mpi:abort"));
    EXPECT_THAT(recorded_with({"WEFT_LEVEL=5"}), ElementsAre("mpi:abort", "io:read"));
    EXPECT_THAT(recorded_with({"WEFT_LEVEL=INFO", "WEFT_EVENTS=mpi:*"}), ElementsAre("mpi:abort", "mpi:send"));
    EXPECT_THAT(recorded_with({"WEFT_LEVEL=off"}), ElementsAre());
}

TEST_F(Programs, EventsCanBeCompiledOut) {
    run_with({program("levels_to_notice"), folder});
    EXPECT_THAT(names(read_trace(folder)), ElementsAre("mpi:abort", "io:read"));
    EXPECT_THAT(read_file(program("levels_to_notice")), testing::Not(HasSubstr(std::string{"mpi:send\0", 9})));
}

TEST_F(Programs, SizesMayBeSpelledInManyWays) {
    for (const char* size : {"65536", "64k", " 64 KiB ", "0.0625M", "66kB", "65536 bytes"}) {
        run_with({std::string{"WEFT_MAX_SIZE="} + size, program("levels"), folder, "5000"});
        EXPECT_EQ(audit(folder).total_bytes(), 65536) << size;
    }
    EXPECT_EQ(run_with({"WEFT_MAX_SIZE=64K", "WEFT_WHEN_FULL=Overwrite", program("levels"), folder, "5000"}).err, "");
    EXPECT_EQ(audit(folder).file_bytes.size(), 5);
}

TEST_F(Programs, TheValuesOfTheManualAreUnderstood) {
    EXPECT_THAT(recorded_with({"WEFT_EVENTS=" + span_with("recording.md", "mpi:*")}),
                ElementsAre("mpi:abort", "mpi:send"));
    for (const char* size : {"64M", "GiB", "MB"})
        EXPECT_EQ(recorded_with({"WEFT_MAX_SIZE=" + span_with("recording.md", size)}).size(), 4);
}

TEST_F(Programs, AValueThatMakesNoSenseGetsAMessage) {
    for (const std::string setting :
         {"WEFT_LEVEL=loud", "WEFT_MAX_SIZE=12 parsecs", "WEFT_MAX_SIZE=1k", "WEFT_MAX_SIZE=-1", "WEFT_MAX_SIZE=nan",
          "WEFT_WHEN_FULL=ring\033[0m", "WEFT_BUFFERING=1", "WEFT_EVENTS=-mpi"}) {
        const std::string told = run_with({setting, program("levels"), folder}).err;
        EXPECT_THAT(
            told, testing::MatchesRegex("weft: " + setting.substr(0, setting.find('=')) + ": [ -~]*expected[ -~]*\n"));
        EXPECT_EQ(read_with({"babeltrace21", folder}).size(), 4);
    }
}

TEST_F(Programs, TheEnvironmentsFolderWins) {
    run_with({"WEFT_FOLDER=" + folder.string(), program("levels"), scratch / "other"});
    EXPECT_EQ(read_trace(folder).size(), 4);
    EXPECT_FALSE(fs::exists(scratch / "other"));
}

TEST_F(Programs, TheLauncherNamesTheRunAndTheRank) {
    const auto in_step = [&](const std::string& step) {
        return run({"env", "SLURM_JOB_ID=12", "SLURM_STEP_ID=" + step, "SLURM_PROCID=5", program("levels"), folder});
    };
    EXPECT_EQ(in_step("0").status, 0);
    EXPECT_EQ(in_step("0").status, 0);
    EXPECT_THAT(in_step("1").err, HasSubstr(R"(the run "slurm.12.0", but this process has the run "slurm.12.1")"));
    EXPECT_EQ(run({"env", "WEFT_RUN=slurm.12.0", "PMI_RANK=5", program("levels"), folder}).status, 0);
    EXPECT_THAT(values(read_trace(folder), "rank"), testing::AllOf(testing::SizeIs(12), testing::Each(5)));
}

TEST_F(Programs, RecordFromStaticConstructionToExitAndAcrossExec) {
    for (const std::string buffering : {"mapped", "buffered"}) {
        const Outcome outcome =
            run_with({"WEFT_FOLDER=" + folder.string(), "WEFT_BUFFERING=" + buffering, program("lifetime"), "exec"});
        EXPECT_EQ(outcome.err, "");
        EXPECT_THAT(names(read_trace(folder)), ElementsAre("constructor", "main", "constructor", "main", "atexit",
                                                           "destructor", "after the trace"));
    }
}

// The calls of the program's own functions, by name, and its other events.
Names calls(const fs::path& folder) {
    std::map<std::int64_t, std::string> symbols;
    const fs::path foreign = program("functions") + ".foreign";  // behind a script, under an emulator
    std::istringstream table{
        run({"nm", "--defined-only", fs::exists(foreign) ? foreign.string() : program("functions")}).out};
    for (std::string address, kind, name; table >> address >> kind >> name;) {
        if (!name.starts_with('$')) symbols[std::stoll(address, nullptr, 16)] = name;
    }

    Names result;
    std::int64_t base = 0;
    int depth = 0;
    for (const Printed& event : read_with({"babeltrace21", folder})) {
        if (event.name == "object_loaded") {
            if (event.fields.find("/writer_functions") != std::string::npos) base = event["base"];
        } else if (event.name.starts_with("func_")) {
            EXPECT_EQ(event["vtid"], event["pid"]);
            depth += event.name == "func_entry" ? 1 : -1;
            const std::string& symbol = symbols[event["addr"] - base];
            if (symbol == "main" || symbol == "outer" || symbol == "inner") result.push_back(event.name + " " + symbol);
        } else {
            result.push_back(event.name);
        }
    }
    EXPECT_EQ(depth, 0);
    EXPECT_EQ(audit(folder).file_bytes.size(), 1);
    return result;
}

TEST_F(Programs, FunctionsAreTracedOnRequest) {
    run_with({program("functions"), folder});
    EXPECT_THAT(calls(folder), ElementsAre("func_entry outer", "func_entry inner", "func_exit inner", "own",
                                           "func_entry inner", "func_exit inner", "func_exit outer"));
    // Trace Compass finds the thread only under this spelling.
    EXPECT_THAT(read_file(folder / "metadata"), testing::AllOf(HasSubstr("} vtid;"), HasSubstr("domain = \"ust\"")));

    run_with({"WEFT_FUNCTIONS=" + folder.string(), program("functions")});
    EXPECT_THAT(calls(folder), testing::AllOf(testing::SizeIs(8), testing::Contains("func_exit main")));
}

#ifdef WEFT_HAS_COMMAND
TEST_F(Programs, FunctionsKeepTheirNamesInAChildAndInAFlightRecorder) {
    for (const std::string cap : {"0", "16K"}) {
        run_with({"WEFT_FUNCTION_COUNTING=off", "WEFT_MAX_SIZE=" + cap, "WEFT_WHEN_FULL=overwrite",
                  program("functions"), folder, "in a child"});
        const std::string report = run({weft_command, "stats", folder}).out;
        EXPECT_THAT(report, testing::ContainsRegex(cap == "0" ? "\n  inner +20,000 " : "\n  inner +[0-9]{2,3} "));
        EXPECT_THAT(report, testing::Not(HasSubstr("0x")));
    }
}

struct Runs : WriterTest {
    // The script calls the program as `app`.
    Outcome stats_after(const std::string& script, const std::string& options = "") const {
        fs::remove_all(folder);
        return shell(scratch.path(), "app() { " + program("endings") + R"( trace "$1"; }; )" + script +
                                         "; weft stats " + options + " trace");
    }
};

TEST_F(Runs, OneAfterTheOtherAreNotAddedUpUnnoticed) {
    for (const char* script : {"app; app", "app sigkill 2>&-; app", "app pid_as_id; app pid_as_id"}) {
        const Outcome outcome = stats_after(script);
        EXPECT_THAT(outcome.err, HasSubstr("these figures add up more than one run")) << script;
        EXPECT_THAT(outcome.out, HasSubstr("This adds up more than one run")) << script;
    }
    const std::string warning = stats_after("app; app").err;
    EXPECT_THAT(shell(scratch.path(), "weft convert --to ctf --output copy trace; weft stats copy").out,
                HasSubstr("This adds up more than one run"));
    const std::size_t time = warning.find("started at ") + std::strlen("started at ");
    for (const char* side : {"--begin", "--end"}) {
        const Outcome outcome =
            run({weft_command, "stats", side, warning.substr(time, warning.find(' ', time) - time), folder});
        EXPECT_EQ(outcome.err, "");
        EXPECT_THAT(outcome.out, testing::StartsWith("3,000 events"));
    }
}

TEST_F(Runs, OneIsNotTakenForSeveral) {
    for (const char* script : {"app again", "app daemon | cat", "export WEFT_RUN=one; app; app"})
        EXPECT_EQ(stats_after(script).err, "") << script;
}

TEST_F(Runs, WhoJoinsWhileAnotherProcessLivesIsOfItsRun) {
    const Trace idle{folder};
    for (int i = 0; i < 3; ++i) run({program("endings"), folder, ""});
    EXPECT_EQ(run({weft_command, "stats", folder}).err, "");
}

TEST_F(Runs, IdsOfTheCallersChoiceAreOneRunUnlessTheyComeLongAfter) {
    for (int id = 0; id < 3; ++id) {
        if (id == 2) std::this_thread::sleep_for(std::chrono::milliseconds{1100});
        in_child([&] { Trace{folder}.stream(id).record<Event<"own">>(); });
    }
    EXPECT_THAT(run({weft_command, "stats", folder}).err,
                HasSubstr("stream-0000000002: warning: this stream was started"));
}
#endif

TEST_F(Programs, ATimeNamespaceGetsAClockOfItsOwn) {
    if (run({"unshare", "--map-root-user", "--time", "true"}).status != 0)
        GTEST_SKIP() << "there are no time namespaces";
    for (const char* offset : {"0", "86400", "0"})
        run({"unshare", "--map-root-user", "--time", "--monotonic", offset, "--fork", program("endings"), folder, ""});
    const std::vector<Printed> events = read_trace(folder);
    ASSERT_EQ(events.size(), 9000);
    EXPECT_LT(events.back().ns - events.front().ns, 3'600'000'000'000);
}

TEST_F(Programs, Fortran) {
    WEFT_NEEDS_PROGRAM(program("values"));
    const Outcome outcome = run_with({program("values"), folder});
    EXPECT_EQ(outcome.out,
              "F\n22 ids are below 2^30\n22 a field's name has more than 255 characters\n"
              "22 a field cannot be an array of strings\n");
    EXPECT_THAT(outcome.err, HasSubstr("the value for \"text\" does not suit its type"));
    const std::vector<Printed> events = read_trace(folder, {.has_drops = true});
    EXPECT_EQ(audit(folder).events_discarded, 1);
    ASSERT_THAT(texts(events),
                ElementsAre(R"(all { text = "padded", flag = true, list_length = 2, list = [ [0] = 1, [1] = 5 ], )"
                            "bits = 0xFFFFFFFF, x = 1.5 }",
                            R"(all { text = "ap", flag = false, list_length = 0, list = [ ], bits = 0xFF, x = 0.25 })",
                            "none { }",
                            "small { a_length = 2, a = [ [0] = true, [1] = false ], b_length = 1, b = [ [0] = -7 ] }"));
    EXPECT_EQ(events[2].ns, 7);
    EXPECT_EQ(events[2]["rank"], 9);
    EXPECT_TRUE(fs::exists(folder / "stream-0000000003-0000000001")) << "the last of the options arrives too";
}

}  // namespace
}  // namespace weft::test
