// The program that hosts the writer is left alone.

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "writer/events.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Buffering = TraceOptions::Buffering;
using Host = WriterTest;

TEST_F(Host, EndsWithItsLastThread) {
    for (const char* how : {"pthread_exit", "subreaper pthread_exit"}) {
        fs::remove_all(folder);
        EXPECT_EQ(
            run({"env", "WEFT_BUFFERING=buffered", "timeout", "-s", "KILL", "60", program("endings"), folder, how})
                .status,
            0);
        EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 3000));
    }
}

TEST_F(Host, GetsNoThreadChildOrSignalAndSharesNoDescriptor) {
    in_child([&] {
        static std::atomic<int> signals = 0;
        std::signal(SIGCHLD, [](int) { ++signals; });
        static bool has_forked = false;
        pthread_atfork([] { has_forked = true; }, nullptr, nullptr);
        std::array<int, 2> pipe_ends{};
        ASSERT_EQ(pipe(pipe_ends.data()), 0);
        {
            const Stream stream = Trace{folder, {.buffering = Buffering::buffered}}.stream(0);
            ASSERT_TRUE(eventually([&] { return keepers_of(folder).size() == 1; }));
            EXPECT_EQ(std::distance(fs::directory_iterator{"/proc/self/task"}, {}), 1);
            EXPECT_EQ(waitpid(-1, nullptr, __WALL | WNOHANG), -1);
            close(pipe_ends[1]);
            pollfd reading{pipe_ends[0], POLLIN, 0};
            EXPECT_EQ(poll(&reading, 1, 0), 1) << "nobody else holds the pipe open";
        }
        wait_for_keepers(folder);
        EXPECT_EQ(signals, 0);
        EXPECT_FALSE(has_forked);
    });
}

TEST_F(Host, GetsNoMessageInAFileOfItsOwn) {
    for (const char* arguments : {"'close_stderr own_file'", "own_file 2>&-"}) {
        fs::remove_all(folder);
        fs::remove(scratch / "data");
        EXPECT_EQ(shell(scratch.path(), "exec " + program("endings") + " trace " + arguments).status, 0);
        EXPECT_EQ(read_file(scratch / "data"), "DATA");
        EXPECT_THAT(read_file(folder / ".weft/messages"), HasSubstr("was refused"));
    }
}

TEST_F(Host, GetsMessagesInALogThatTakesItsOutputToo) {
    shell(scratch.path(), "exec " + program("endings") + " trace 'close_stderr own_file one_log'");
    EXPECT_THAT(read_file(scratch / "data"), HasSubstr("was refused"));
}

TEST_F(Host, CanOpenMoreStreamsThanItMayHaveMappings) {
#ifdef __SANITIZE_ADDRESS__
    constexpr int streams = 10'000;
#else
    constexpr int streams = 100'000;
#endif
    const Outcome outcome = Child{[&] {
                                const Trace trace{folder};
                                for (int id = 0; id < streams; ++id) ASSERT_TRUE(trace.stream(id).record<Count>(id));
                                for (int n = 0; n < 50'000; ++n)
                                    ASSERT_TRUE(trace.stream(streams - 1).record<Count>(streams + n));
                                ASSERT_LT(count_lines(read_file("/proc/self/maps")), 10'000);
                                std::thread{[] { EXPECT_EQ(std::string(64 << 20, 1).back(), 1); }}.join();
                                raise(SIGKILL);
                            }}.wait();
    ASSERT_EQ(outcome.status, 128 + SIGKILL) << outcome.err;
    EXPECT_TRUE(eventually([&] { return keepers_of(folder).empty(); }));
#ifdef WEFT_HAS_COMMAND
    EXPECT_EQ(values(read_with({weft_command, "print", folder}), "n"), count_from(0, streams + 50'000));
#endif
}

}  // namespace
}  // namespace weft::test
