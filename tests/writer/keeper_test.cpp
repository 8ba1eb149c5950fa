// Buffered packets outlive their process: who writes them out, and what the trace says if nobody can.

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "writer/events.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string keeper_program = WEFT_BINARY_DIR "/lib/weft/weft-keeper";

struct Keeper : WriterTest {
    static TraceOptions buffered(std::chrono::milliseconds flush_interval = 1h) {
        return {.buffering = TraceOptions::Buffering::buffered, .flush_interval = flush_interval};
    }

    // What this trace has in /dev/shm.
    std::vector<fs::path> segments() const {
        std::string uuid = read_file(folder / ".weft/trace/layout");
        uuid.resize(uuid.find('\n'));
        std::vector<fs::path> found;
        for (const fs::directory_entry& file : fs::directory_iterator{"/dev/shm"}) {
            if (file.path().string().find(uuid) != std::string::npos) found.push_back(file);
        }
        return found;
    }

    // By a reader that rescues nothing.
    std::size_t events_in_files() const { return read_with({"babeltrace21", folder}).size(); }

    // As a batch system does when it ends a job. That many events are flushed, and 50 more are not.
    void kill_with_keeper(int flushed = 1000) const {
        const Outcome outcome = Child{[&] {
                                    const Trace trace{folder, buffered()};
                                    for (int n = 0; n < flushed + 50; ++n) {
                                        if (n == flushed) trace.flush();
                                        trace.record<Count>(n);
                                    }
                                    ASSERT_TRUE(eventually([&] { return !keepers_of(folder).empty(); }));
                                    // A keeper may have a child, which would rescue the events. It leads their group.
                                    for (const pid_t keeper : keepers_of(folder)) kill(-keeper, SIGKILL);
                                    ASSERT_TRUE(eventually([&] { return keepers_of(folder).empty(); }));
                                    raise(SIGKILL);
                                }}.wait();
        ASSERT_EQ(outcome.status, 128 + SIGKILL) << outcome.err;
    }
};

// The writers of other tests rescue whatever they find on the host, so these have a /dev/shm of their own.
struct Rescue : Keeper {
    static void SetUpTestSuite() {
        const std::string user = "0 " + std::to_string(getuid()) + " 1", group = "0 " + std::to_string(getgid()) + " 1";
        if (getuid() != 0 && unshare(CLONE_NEWUSER) == 0) {
            write_file("/proc/self/uid_map", user);
            write_file("/proc/self/setgroups", "deny");
            write_file("/proc/self/gid_map", group);
        }
        is_apart = unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
    }
    void SetUp() override {
        Keeper::SetUp();
        if (!is_apart) GTEST_SKIP() << "this takes a mount namespace";
        ASSERT_EQ(mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=64m"), 0);
    }
    void TearDown() override {
        // One that is late would find the next test's /dev/shm.
        for (const fs::path& trace : {folder, scratch / "other"})
            EXPECT_TRUE(eventually([&] { return keepers_of(trace).empty(); }));
        if (is_apart) umount2("/dev/shm", MNT_DETACH);
    }
    static inline bool is_apart = false;
};

TEST_F(Keeper, NoWayToEndLosesAnEventOrLeavesMemoryBehind) {
    const std::map<std::string, int> events = {{"return", 3000},     {"sigterm", 1000}, {"sigkill", 1000},
                                               {"kill_group", 1000}, {"abort", 1000},   {"quick_exit", 1000},
                                               {"exec", 1000},       {"daemon", 3000},  {"pthread_exit", 3000}};
    for (const auto& [how, count] : events) {
        SCOPED_TRACE(how);
        fs::remove_all(folder);
        // The pipe stays open until a daemon has ended, but not for a keeper's sake.
        const Outcome outcome =
            run({"sh", "-c", R"(WEFT_BUFFERING=buffered "$0" "$1" "$2" 2>&1 | cat)", program("endings"), folder, how});
        EXPECT_EQ(outcome.out, "");
        EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, count));
        EXPECT_THAT(segments(), ElementsAre());
    }
}

TEST_F(Keeper, WorksUnderALimitOnTheSizeOfFiles) {
    const Outcome outcome =
        run({"prlimit", "--fsize=100000", "env", "WEFT_BUFFERING=buffered", program("endings"), folder, "sigkill"});
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1000));
}

TEST_F(Keeper, ALiveTraceIsFlushedAndSaysThatItIsUnfinished) {
    Trace trace{folder, buffered(10ms)};
    trace.record<Count>(0);
    EXPECT_TRUE(eventually([&] { return events_in_files() == 1; }));
    EXPECT_EQ(audit(folder).unfinished_streams, 1);
    trace = {};
    EXPECT_EQ(audit(folder).unfinished_streams, 0);
    EXPECT_THAT(segments(), ElementsAre());
    wait_for_keepers(folder);
}

TEST_F(Keeper, AChildThatLivesOnDoesNotHoldUpItsParentsEvents) {
    auto& child = shared<pid_t>();
    Child{[&] {
        const Trace trace{folder, buffered()};
        trace.record<Count>(0);
        const pid_t forked = fork();
        if (forked == 0) _exit(pause());
        child = forked;
        raise(SIGKILL);
    }}.wait();
    EXPECT_THAT(values(read_trace(folder), "n"), ElementsAre(0));
    kill(child, SIGKILL);
}

TEST_F(Keeper, OutlastsTheSignalsThatEndAJob) {
    Child{[&] {
        const Trace trace{folder, buffered()};
        trace.record<Count>(0);
        for (const pid_t keeper : keepers_of(folder)) {
            for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) kill(keeper, number);
        }
        raise(SIGKILL);
    }}.wait();
    EXPECT_THAT(values(read_trace(folder), "n"), ElementsAre(0));
}

TEST_F(Keeper, AThreadFlushesForAProcessThatWouldAdoptIt) {
    EXPECT_EQ(in_child([&] {
                  prctl(PR_SET_CHILD_SUBREAPER, 1);
                  const Trace trace{folder, buffered(10ms)};
                  trace.record<Count>(0);
                  EXPECT_THAT(keepers_of(folder), ElementsAre());
                  EXPECT_TRUE(eventually([&] { return events_in_files() == 1; }));
              }),
              "");
    EXPECT_THAT(values(read_trace(folder), "n"), ElementsAre(0));
}

TEST_F(Rescue, TheKeepersProgramFinishesWhatAKilledOneHasLeft) {
    kill_with_keeper();
    EXPECT_EQ(events_in_files(), 1000);
    EXPECT_EQ(audit(folder).unfinished_streams, 1);
    ASSERT_EQ(segments().size(), 1);
    EXPECT_EQ(fs::status(segments()[0]).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_EQ(run({keeper_program}).status, 0);
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1050));
    EXPECT_THAT(segments(), ElementsAre());
}

TEST_F(Rescue, SoDoesTheNextJobOnTheHost) {
    kill_with_keeper();
    const Stream other = Trace{scratch / "other", buffered()}.stream(0);
    EXPECT_TRUE(eventually([&] { return segments().empty(); }));
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1050));
}

TEST_F(Rescue, ASuccessorInTheFolderIsLeftAlone) {
    kill_with_keeper();
    const fs::path left = segments().at(0);
    fs::remove_all(folder);
    in_child([&] {
        const Trace trace{folder};
        for (int n = 0; n < 2000; ++n) trace.record<Count>(-1);
    });
    run({keeper_program});
    EXPECT_THAT(values(read_trace(folder), "n"), testing::AllOf(testing::SizeIs(2000), testing::Each(-1)));
    EXPECT_FALSE(fs::exists(left));
}

TEST_F(Rescue, AFileThatOthersCouldHaveWrittenIsNotBelieved) {
    kill_with_keeper();
    fs::permissions(segments().at(0), fs::perms::all);
    run({keeper_program});
    EXPECT_EQ(events_in_files(), 1000);
}

TEST_F(Rescue, SharedMemoryThatIsScarceIsLeftToTheProgram) {
    write_file("/dev/shm/of-mpi", std::string(30 << 20, 'x'));
    Child{[&] {
        const Trace trace{folder, buffered()};
        for (int n = 0; n < 1000; ++n) trace.record<Count>(n);
        if (segments().empty()) raise(SIGKILL);
        trace.record<Count>(-1);
    }}.wait();
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1000));
}

TEST_F(Rescue, AMissingKeeperIsToldAndLosesNothing) {
    const fs::path libraries = scratch / "lib";
    fs::create_directory(libraries);
    fs::copy_file(WEFT_BINARY_DIR "/lib/libweft-writer.so.0.1", libraries / "libweft-writer.so.0.1");
    const Outcome outcome = run({"env", "LD_LIBRARY_PATH=" + libraries.string(), "WEFT_BUFFERING=buffered",
                                 program("endings"), folder, "sigkill"});
    EXPECT_THAT(outcome.err, HasSubstr("cannot start " + (libraries / "weft/weft-keeper").string()));
    run({keeper_program});
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1000));
}

#ifdef WEFT_HAS_COMMAND
TEST_F(Rescue, AReaderOnTheHostGetsEveryEvent) {
    kill_with_keeper();
    EXPECT_THAT(run({weft_command, "check", folder}).out,
                HasSubstr("1,050 events in 1 stream of 1 trace: no problems"));
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1050));
}

TEST_F(Rescue, OnAnotherHostEveryCommandSaysThatTheEndMayBeMissing) {
    kill_with_keeper();
    fs::remove(segments().at(0));
    fs::remove_all(folder / ".weft");
    for (const char* command :
         {"print trace", "info trace", "check trace", "stats trace", "explain trace trace/stream-1073741824:0",
          "view -o picture.svg trace", "convert --to jsonl trace", "convert --to perfetto --output timeline trace",
          "convert --to ctf --output copy trace", "repair --output mended trace", "check copy", "stats mended"}) {
        const Outcome outcome = shell(scratch.path(), std::string{"weft "} + command);
        EXPECT_EQ(outcome.status, 0) << command;
        EXPECT_THAT(outcome.err,
                    testing::AllOf(HasSubstr("the stream's end may be missing"), testing::ResultOf(count_lines, 1)))
            << command;
    }
    EXPECT_THAT(run({weft_command, "stats", folder}).out, HasSubstr("The end of 1 stream may be missing"));
    EXPECT_THAT(run({weft_command, "stats", "--json", folder}).out, testing::ContainsRegex("\"may_lack_end\": ?true"));
}

TEST_F(Rescue, ACopyKeepsTheMarkOfAStreamThatHasNoEventYet) {
    kill_with_keeper(0);
    fs::remove(segments().at(0));
    in_child([&] { Trace{folder}.stream(1).record<Count>(7); });
    for (const std::string way : {"--to ctf", "--to ctf2", "--for tracecompass"}) {
        fs::remove_all(scratch / "copy");
        shell(scratch.path(), "weft convert " + way + " --output copy trace");
        const Outcome checked = run({weft_command, "check", scratch / "copy"});
        EXPECT_EQ(checked.status, 0) << way;
        EXPECT_THAT(checked.err, HasSubstr("stream-1073741824: byte 0: warning: the stream's end may be missing"));
        EXPECT_THAT(values(read_with({"babeltrace21", scratch / "copy"}), "n"), ElementsAre(7)) << way;
    }
}
#endif

}  // namespace
}  // namespace weft::test
