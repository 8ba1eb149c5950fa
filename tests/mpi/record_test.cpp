// `weft record` on real programs, under Open MPI and MPICH.
#include <csignal>
#include <regex>
#include <set>

#include "mpi/recording.hpp"
#include "schema/query.hpp"
#include "support/manual.hpp"
#include "support/text.hpp"

namespace weft::test {
namespace {

using analysis::Message;

INSTANTIATE_TEST_SUITE_P(, Mpi, testing::Values("openmpi", "mpich"), by_name);
INSTANTIATE_TEST_SUITE_P(, NewerMpi, testing::Values("openmpi5", "mpich4"), by_name);
INSTANTIATE_TEST_SUITE_P(, AnyMpi, testing::Values("openmpi", "mpich", "openmpi5", "mpich4"), by_name);

TEST_P(Mpi, ACProgramGivesTheSameResultsAndEveryMessageIsMatched) {
    const Outcome plain = shell("mpirun -n 4 calls"), traced = record("mpirun -n 4 calls");
    EXPECT_EQ(plain.status, 0) << plain.err;
    EXPECT_EQ(traced.status, 0) << traced.err;
    EXPECT_EQ(traced.out, plain.out);
    EXPECT_THAT(traced.err,
                ContainsRegex("weft: traced 4 ranks for .* into trace .*\nweft: next, try: weft stats trace\n$"));

    const Traced trace{folder};
    trace.expect_all_matched(number_after(plain.out, "messages "));
    std::set<std::uint64_t> communicators;
    for (const Message& message : trace.messages) {
        EXPECT_EQ(message.bytes, sizeof(int) * message.route.tag);
        EXPECT_EQ(trace.reader.streams()[message.sent.stream_index].id, message.route.from);
        EXPECT_EQ(trace.reader.streams()[message.received.stream_index].id, message.route.to);
        communicators.insert(message.route.communicator);
    }
    // The world, 4 of one rank, a duplicate, 2 halves and their duplicates, 3 between those, 3 groups, the host, a grid
    // and its 2 columns.
    EXPECT_EQ(communicators.size(), 20);
    for (const char* name : {"MPI_Init", "MPI_Rsend_init", "MPI_Testsome", "MPI_Imrecv", "MPI_Alltoallw", "MPI_Ibcast",
                             "MPI_Comm_idup", "MPI_Finalize"}) {
        EXPECT_GE(trace.calls(name), 4) << name;
    }
    EXPECT_EQ(read_trace(folder).size(), trace.totals.events);
    EXPECT_EQ(shell("find trace -type l").out, "");
}

// One rank, since Open MPI kills the others when one fails, even within MPI_Finalize.
TEST_P(Mpi, AJobThatFailsKeepsItsStatusAndItsTrace) {
    const Outcome plain = shell("mpirun -n 1 scenes fail"), traced = record("mpirun -n 1 scenes fail");
    EXPECT_EQ(plain.status, 3);
    EXPECT_EQ(traced.status, 3);
    EXPECT_THAT(traced.err,
                ContainsRegex("weft: traced 1 rank for .* into trace .*\nweft: next, try: weft stats trace\n$"));
    EXPECT_EQ(Traced{folder}.calls("MPI_Finalize"), 1);
}

TEST_P(Mpi, EachFortranBindingIsRecordedOnce) {
    for (const std::string program : {"bindings_mpi", "bindings_mpi_f08"}) {
        WEFT_NEEDS_PROGRAM(fmt::format("{}/{}/{}", programs, family, program));
        const Outcome plain = shell("mpirun -n 2 " + program), traced = record("mpirun -n 2 " + program);
        EXPECT_EQ(traced.status, 0) << traced.err;
        EXPECT_EQ(traced.out, plain.out);
        const Traced trace{folder};
        trace.expect_all_matched(number_after(plain.out, "messages "));
        for (const char* name : {"MPI_Send", "MPI_Waitall", "MPI_Allreduce", "MPI_Comm_split", "MPI_Barrier",
                                 "MPI_Type_contiguous", "MPI_File_write_at_all", "MPI_Put"})
            EXPECT_EQ(trace.calls(name), 2 * 3) << name;
        const std::vector<Printed> events = read_trace(folder);
        EXPECT_EQ(events.size(), trace.totals.events);
        for (const char* name : {"mpi:file", "mpi:io", "mpi:window", "mpi:access", "mpi:pause", "mpi:resume"})
            EXPECT_EQ(std::ranges::count(events, name, &Printed::name), 2 * 3) << name;
    }
}

TEST_P(Mpi, AMessageThatArrivesWhileItsRequestIsFreedIsReceivedAfterItIsSent) {
    ASSERT_EQ(record("mpirun -n 1 freeing").status, 0);
    const Traced trace{folder};
    trace.expect_all_matched(1);
    EXPECT_EQ(trace.messages.size(), 1);
}

// A loaded machine makes the sleep longer, so the wait is bounded by the program's own measurements.
TEST_P(Mpi, ARankThatSleepsBeforeItSendsIsNamed) {
    const std::string out = record("mpirun -n 2 scenes late").out;
    const Traced trace{folder};
    const analysis::WaitTotals& wait = trace.job().waits.at(0);
    EXPECT_EQ(wait.cause, 1);
    EXPECT_EQ(wait.kind, analysis::Wait::Kind::late_sender);
    EXPECT_EQ(wait.call, "MPI_Wait");
    constexpr std::uint64_t calibration_error_ns = 1'000'000;
    EXPECT_GE(wait.ns, number_after(out, "slept ") - calibration_error_ns);
    EXPECT_LE(wait.ns, number_after(out, "sent ") - number_after(out, "began ") + calibration_error_ns);
    EXPECT_THAT(shell("weft stats trace").out, HasSubstr("of it because of rank 1."));
}

TEST_P(Mpi, ClocksThatDifferAndDriftAreCorrected) {
    ASSERT_EQ(
        record("mpirun -n 3 sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec scenes chatter' $P/stub/libmpi_other_host.so").status,
        0);
    const Traced trace{folder};
    const auto measurement = [&](int rank, const char* moment, const char* value) {
        const auto* text = find_environment<std::string>(*trace.reader.traces()[0].schema,
                                                         fmt::format("weft_clock_{}_{}", rank, moment));
        return static_cast<double>(static_cast<std::int64_t>(number_after(text != nullptr ? *text : "", value)));
    };
    double error_ns = 0;
    for (const int rank : {1, 2}) {
        const double sign = rank == 1 ? -1 : 1;
        const double errors = measurement(rank, "start", "error=") + measurement(rank, "end", "error=");
        const double elapsed = measurement(rank, "end", "at=") - measurement(rank, "start", "at=");
        EXPECT_NEAR(measurement(rank, "start", "shifted="), sign * rank * 2.5e9, 1e8);
        EXPECT_NEAR(measurement(rank, "end", "add="), sign * elapsed * 100e-6, errors + elapsed * 20e-6);
        error_ns += errors;
    }
    // On a loaded machine, a measurement can be less exact than a message is long. Then the trace has to say so.
    const double allowed_ns = error_ns < 5000 ? 0 : error_ns;
    ASSERT_EQ(trace.messages.size(), 60);
    for (const Message& message : trace.messages)
        EXPECT_LE(static_cast<double>(message.sent.ns - message.received.ns), allowed_ns);

    // Other readers lack only the drift, and in a copy not even that.
    ASSERT_EQ(shell("weft convert --to ctf --output copy trace").status, 0);
    const auto times = [&](const std::string& reader, const std::string& path) {
        std::vector<std::uint64_t> ns;
        for (const Printed& event : read_with({reader, scratch / path})) ns.push_back(event.ns);
        return ns;
    };
    const std::vector<std::uint64_t> corrected = times(weft_command, "trace"), raw = times("babeltrace21", "trace");
    EXPECT_EQ(times("babeltrace21", "copy"), corrected);
    EXPECT_EQ(times(weft_command, "copy"), corrected);
    EXPECT_NE(raw, corrected);
    EXPECT_LE(std::max(raw.back(), corrected.back()) - std::min(raw.back(), corrected.back()),
              (raw.back() - raw.front()) / 8000 + static_cast<std::uint64_t>(error_ns));
}

TEST_P(Mpi, ThreadsMayCallAtOnce) {
    ASSERT_EQ(record("mpirun -n 2 scenes threads").status, 0);
    Traced{folder}.expect_all_matched(800);
}

TEST_P(Mpi, ADeadlockThatIsKilledShowsEachRanksCall) {
    const Outcome outcome = shell(R"(weft record -o trace -- mpirun -n 3 scenes stuck &
        until [ $(weft print trace 2>&1 | grep -c 'mpi:send\|mpi:post\|mpi:collective') = 3 ]; do sleep 0.1; done
        kill -TERM $!; wait $!)");
    // The status is the launcher's, not that of a weft that the signal has ended. MPICH's varies, and may even be 0.
    EXPECT_NE(outcome.status, 128 + SIGTERM);
    EXPECT_TRUE(family == "mpich" || outcome.status == 1) << outcome.status;
    EXPECT_THAT(outcome.err, HasSubstr(block_with("mpi.md", "rank 0: in MPI_Recv")));
    const Traced trace{folder};
    EXPECT_EQ(trace.job().unmatched_sends, 1);
    EXPECT_EQ(trace.job().pending_receives, 1);
    EXPECT_EQ(read_trace(folder).size(), trace.totals.events);
}

TEST_P(Mpi, AnAbortKeepsItsStatusAndShowsEachRanksCall) {
    const Outcome outcome = record("sh -c 'mpirun -n 2 scenes abort; s=$?; echo $s >status; exit $s'");
    EXPECT_EQ(outcome.status, std::stoi(read_file(scratch / "status")));
    // MPICH's launcher may give the status of the rank that it has killed.
    EXPECT_TRUE(family == "mpich" ? outcome.status != 0 : outcome.status == 42) << outcome.status;
    EXPECT_THAT(outcome.err, HasSubstr("rank 0: in MPI_Sendrecv to rank 1 with tag 1, from rank 1 with tag 2\n"));
    EXPECT_THAT(outcome.err, HasSubstr("rank 1: in MPI_Abort\n"));
}

TEST_P(Mpi, AnAbortInBufferedModeShowsTheSameCalls) {
    const Outcome outcome = record("env WEFT_BUFFERING=buffered mpirun -n 2 scenes abort");
    EXPECT_THAT(outcome.err, HasSubstr("rank 0: in MPI_Sendrecv to rank 1 with tag 1, from rank 1 with tag 2\n"));
    EXPECT_THAT(outcome.err, HasSubstr("rank 1: in MPI_Abort\n"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("missing")));
}

TEST_F(OpenMpi, AFlightRecorderKeepsTheCommunicators) {
    record("env WEFT_MAX_SIZE=16K WEFT_WHEN_FULL=overwrite WEFT_MPI_POLLS=all mpirun -n 2 scenes polling");
    const std::string events = shell("weft print trace").out;
    EXPECT_THAT(events, Not(HasSubstr("MPI_Init")));
    EXPECT_THAT(events, HasSubstr("{ comm = 0x1, parent = 0x0, size = 2, member = 1 }"));
}

TEST_P(Mpi, AProgramsOwnEventsAreInItsRanksLane) {
    ASSERT_EQ(record("mpirun -n 2 scenes own_events").status, 0);
    std::string lane;
    for (const Printed& event : read_trace(folder)) {
        if (event["cpu_id"] == 1 && event["rank"] == 1 && event.name.find(':') == std::string::npos &&
            event.name != "object_loaded")
            lane += event.text().substr(0, event.text().find(", caller")) + '\n';
    }
    EXPECT_THAT(lane, HasSubstr("step { number = 1 }\nregion_enter { name = \"MPI_Barrier\"\n"
                                "region_exit { name = \"MPI_Barrier\" }\nstep { number = 2 }\n"));
    EXPECT_FALSE(fs::exists(scratch / "own"));

    ASSERT_EQ(record("mpirun -n 2 scenes early_events").status, 0);
    const Traced trace{folder};
    trace.expect_all_matched(20);
    EXPECT_EQ(trace.calls("main"), 2);
    EXPECT_EQ(trace.reader.streams().size(), 2) << "MPI's own threads have no stream";
}

TEST_P(Mpi, TheInstalledLibraryIsPreloadedOrLinked) {
    write_file(scratch / "CMakeLists.txt", R"(
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(weft REQUIRED)
        add_executable(with_cmake scenes.o)
        set_target_properties(with_cmake PROPERTIES LINKER_LANGUAGE C)
        target_link_libraries(with_cmake weft::mpi weft::writer))");
    const Outcome outcome = shell(fmt::format(R"(set -e; '{0}' --install '{3}' --prefix 'my weft' >/dev/null
        'my weft/bin/weft' record -o preloaded -- mpirun -n 2 scenes ping
        L="$PWD/my weft/{1}"
        mpicc {2} -w -D_GNU_SOURCE -I 'my weft/include' -c "$WEFT/tests/mpi/programs/scenes.c"
        mpicc {2} scenes.o -o linked -L"$L" -Wl,-rpath,"$L" -Wl,--no-as-needed -lweft-mpi -lweft-writer
        WEFT_FOLDER=trace mpirun -n 2 ./linked ping
        CC=mpicc CFLAGS={2} '{0}' -G Ninja . -DCMAKE_PREFIX_PATH="$PWD/my weft"; ninja
        WEFT_FOLDER=cmake.ctf mpirun -n 2 ./with_cmake ping)",
                                              WEFT_CMAKE, WEFT_LIBDIR, WEFT_SANITIZER_FLAG, WEFT_BINARY_DIR));
    ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    for (const char* name : {"preloaded", "trace", "cmake.ctf"}) Traced{scratch / name}.expect_all_matched(2);
}

TEST_F(OpenMpi, TheCommandsOfTheManual) {
    write_script("app", "exec scenes late");
    const Outcome outcome = shell("set -e; " + block_with("mpi.md", "mpirun -n 8 ./app"));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, ContainsRegex("MPI: 8 ranks.* because of rank 1"));
    EXPECT_THAT(read_file(scratch / "run.pftrace"), HasSubstr("MPI_Wait"));
}

// The figures differ from run to run, and with them the places where lines break.
std::string without_figures(const std::string& text) {
    return std::regex_replace(text, std::regex{R"(([\d.]+( [mun]?s\b)?|\s)+)"}, " ");
}

TEST_F(OpenMpi, TheTutorialFindsItsSlowRank) {
    std::string script = "set -e\n";
    for (const FencedBlock& block : blocks_of("tutorial-mpi.md")) {
        if (block.language == "sh") script += block.text;
    }
    const Outcome outcome = shell(std::regex_replace(script, std::regex{"[.]/pairs"}, "$$FOREIGN ./pairs"));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("1. Rank 1 is slow in main > add_up_pairs at pairs.c:18"));
    EXPECT_THAT(read_file(scratch / "pairs.c"), HasSubstr("particle % ranks"));

    const std::string shown = block_with("tutorial-mpi.md", "Mending");
    const std::size_t start = shown.find("1. Rank"), end = shown.find("Mending");
    EXPECT_THAT(without_figures(outcome.out), HasSubstr(without_figures(shown.substr(start, end - start))));
    EXPECT_THAT(outcome.out, HasSubstr("waiting in main > MPI_Allreduce"));
    EXPECT_EQ(block_with("../README.md", "Mending"), shown);
    for (const std::string& command : lines_of(block_with("../README.md", "./pairs")))
        EXPECT_THAT(script, HasSubstr(command + "\n"));
}

TEST_F(OpenMpi, AProgramFromDebianHasNoUnmatchedMessage) {
    WEFT_NEEDS_PROGRAM("hpcc");
    fs::copy_file(WEFT_SOURCE_DIR "/tests/mpi/programs/hpccinf.txt", scratch / "hpccinf.txt");
    const Outcome outcome = record("mpirun -n 2 $FOREIGN hpcc");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(read_file(scratch / "hpccoutf.txt"), HasSubstr("Success=1"));
    const Traced trace{folder};
    EXPECT_GT(trace.job().messages, 1000);
    trace.expect_all_matched(trace.job().messages);
}

TEST_F(OpenMpi, PollsThatFindNothingAreCountedUnlessAllAreAskedFor) {
    for (const auto& [command, calls] : {std::pair{"weft record", 1},
                                         {"WEFT_MPI_POLLS=first weft record", 1},
                                         {"weft record --all-polls", 3000},
                                         {"WEFT_MPI_POLLS=all weft record", 3000}}) {
        fs::remove_all(folder);
        const Outcome outcome = shell(fmt::format("{} -o trace -- mpirun -n 1 scenes polling", command));
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_THAT(outcome.err, Not(HasSubstr("WEFT_MPI_POLLS")));
        const Traced trace{folder};
        EXPECT_EQ(trace.calls("MPI_Iprobe"), calls) << command;
        EXPECT_EQ(trace.job().ranks.at(0).unrecorded_polls, 3000 - calls) << command;
    }
}

TEST_P(Mpi, RecordingAfterTheLauncherIsRefused) {
    const Outcome outcome = shell("mpirun -n 2 weft record -o trace -- scenes ping");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("`weft record` goes before the launcher"));
    EXPECT_FALSE(fs::exists(folder));
}

TEST_F(OpenMpi, AJobWithAnUntracedRankStillRuns) {
    const Outcome outcome = record("mpirun -n 1 scenes ping : -n 1 env -u LD_PRELOAD scenes ping");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err,
                ContainsRegex("traced only 1 of 2 ranks.*\nweft: `env` has started `scenes` without LD_PRELOAD\n"));
}

TEST_F(OpenMpi, ASecondJobStaysOutOfTheTrace) {
    const Outcome outcome = record("sh -c 'mpirun -n 2 scenes ping && mpirun -n 2 scenes ping'");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err,
                ContainsRegex("traced 2 ranks.*\nweft: a job goes on without a trace: .* another MPI job\n"));
    Traced{folder}.expect_all_matched(2);
}

TEST_F(Record, SaysWhyNothingWasTraced) {
    prepare(
        "gcc -DPROGRAM -DLIBRARY -DMPI_Init=PMPI_Init $S/stub_mpi.c -o within; echo 'true && \"./within\"' >script");
    // Without this, the processes that have no MPI would be traced.
    const std::string only_ranks = "WEFT_PROCESSES=ranks weft record -o trace -- ";
    const std::tuple<const char*, int, const char*> cases[] = {
        {"$P/stub/foreign", 16, "libmpi_stub.so escape, since it lacks MPI's profiling interface"},
        {"$P/stub/static", 16, "static` is linked statically"},
        {"env -i $P/stub/foreign", 16, "`env` has started `foreign` without LD_PRELOAD"},
        {"sh script", 16, "`./within` has its MPI linked into it"},
        {"true", 0, "no process that had Weft's library called MPI_Init"},
        {"sh -c 'kill -KILL $$'", 137, "the command failed before"},
        {"./missing", 127, "cannot run `./missing`: No such file"},
    };
    for (const auto& [command, status, reason] : cases) {
        const Outcome outcome = shell(only_ranks + command);
        EXPECT_EQ(outcome.status, status) << command;
        EXPECT_THAT(outcome.err, HasSubstr(reason));
        EXPECT_FALSE(fs::exists(folder)) << command;
    }
    for (const auto& [command, status, reason] : std::span{cases}.first(4))
        EXPECT_THAT(record(command).err, HasSubstr(reason));
}

TEST_F(Record, ATaskOfAJobMayStillLaunchOne) {
    for (const char* command : {"PMI_RANK=0 PMI_SIZE=2 weft record -o trace -- echo ran by mpirun",
                                "PMI_RANK=0 PMI_SIZE=1 weft record -o trace -- echo ran",
                                "PMI_RANK=0 PMI_SIZE= weft record -o trace -- echo ran",
                                "PMI_RANK=0 PMI_SIZE=2 weft record -o trace -- echo ran </dev/ptmx"})
        EXPECT_THAT(shell(std::string{"rm -rf trace; "} + command).out, testing::StartsWith("ran")) << command;
}

TEST_F(Record, NeverWritesIntoAFolderThatHasFiles) {
    write_file(folder / "metadata", "precious");
    const Outcome outcome = shell("weft record -o trace -- echo ran");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("trace: is not empty"));
    EXPECT_EQ(read_file(folder / "metadata"), "precious");
}

TEST_F(Record, PassesArgumentsAndSignalsOnAsTheyAre) {
    EXPECT_EQ(record("printf '<%s>' '[a,b]' '' --output -- -h 'x y'").out, "<[a,b]><><--output><--><-h><x y>");
    EXPECT_EQ(record("sh -c 'trap \"exit 9\" USR1; kill -USR1 $PPID; while :; do sleep 0.05; done'").status, 9);
    EXPECT_EQ(shell("weft record -o trace mpirun").status, 2);
}

}  // namespace
}  // namespace weft::test
