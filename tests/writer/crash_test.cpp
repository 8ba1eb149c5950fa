// kill -9 loses no event whose call had returned, and blocks nobody.

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <random>

#include "writer/events.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

enum class Phase : std::uint8_t { start_up, declaration, recording, done };

// What a process has got to, in memory that outlives it.
struct Progress {
    std::atomic<std::int64_t> returned;  // events
    std::atomic<Phase> phase;
    std::int32_t serial;  // its rank, since a pid may come twice
};

struct Work {
    int events = 0;
    int events_per_class = 0;
    std::size_t padding_bytes = 0;
    TraceOptions options{};
};

// `before` gets -1 at the start, and then the number of each event.
void work(
    const fs::path& folder, int id, const Work& plan, Progress& progress,
    const std::function<void(int)>& before = [](int) {}) {
    before(-1);
    const std::string padding(plan.padding_bytes, 'x');
    TraceOptions options = plan.options;
    options.rank = progress.serial;
    const Trace trace{folder, options};
    const Stream stream = trace.stream(id);
    for (int n = 0; n < plan.events; ++n) {
        before(n);
        const bool declares = n % plan.events_per_class == 1;
        progress.phase = declares ? Phase::declaration : Phase::recording;
        ASSERT_TRUE(declares ? stream.record(count_named(std::to_string(id) + " at " + std::to_string(n)), {n})
                             : stream.record<Padded>(n, padding));
        progress.returned = n + 1;
    }
    progress.phase = Phase::done;
}

using Buffering = TraceOptions::Buffering;

struct Crash : WriterTest, testing::WithParamInterface<Buffering> {
    // No flush comes before the end, unless one is asked for.
    static TraceOptions options(std::chrono::milliseconds flush_interval = 1h) {
        return {.buffering = GetParam(), .flush_interval = flush_interval};
    }

    // Each process's events are there without a gap, up to the last that returned or the one after it.
    void expect_nothing_lost(const std::vector<fs::path>& folders, bool may_lack_oldest = false) const {
        std::map<std::int64_t, std::vector<std::int64_t>> by_process;
        // In batches, since Babeltrace holds every file open.
        for (std::size_t first = 0; first < folders.size(); first += 50) {
            std::vector<fs::path> batch;
            for (std::size_t i = first; i < std::min(first + 50, folders.size()); ++i) {
                if (fs::exists(folders[i] / "metadata")) batch.push_back(folders[i]);
            }
            if (batch.empty()) continue;
            for (const Printed& event : read_traces(batch)) by_process[event["rank"]].push_back(event["n"]);
        }
        for (const Progress* process : processes) {
            const std::vector<std::int64_t>& found = by_process[process->serial];
            const std::int64_t first = may_lack_oldest && !found.empty() ? found[0] : 0;
            EXPECT_EQ(found, count_from(first, found.size()));
            EXPECT_THAT(first + std::ssize(found) - process->returned, testing::AnyOf(0, 1));
        }
    }

    Progress& new_process() {
        Progress& progress = *processes.emplace_back(&shared<Progress>());
        progress.serial = static_cast<std::int32_t>(processes.size());
        return progress;
    }

    // False if the process has ended before that many system calls.
    bool kill_at_system_call(int number, const fs::path& where, const Work& plan) {
        Progress& progress = new_process();
        const Child child{[&] {
            if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) return;
            raise(SIGSTOP);
            work(where, 0, plan, progress);
        }};
        // It stops once at the start, and then at both ends of each call.
        for (int stops = 0; stops <= 2 * number; ++stops) {
            int status = 0;
            if (waitpid(child.pid(), &status, 0) < 0 || !WIFSTOPPED(status)) return false;
            if (stops < 2 * number) ptrace(PTRACE_SYSCALL, child.pid(), nullptr, nullptr);
        }
        kill(child.pid(), SIGKILL);
        child.wait();
        return true;
    }

    void kill_at_every_system_call(const Work& plan) {
        const bool overwrites = plan.options.when_full == TraceOptions::WhenFull::overwrite;
        std::vector<fs::path> folders;
        do {
            folders.push_back(scratch / std::to_string(folders.size()));
        } while (kill_at_system_call(static_cast<int>(folders.size()), folders.back(), plan));
        if (folders.size() == 1) GTEST_SKIP() << "ptrace is not allowed here";
        EXPECT_EQ(processes.back()->phase, Phase::done);
        expect_nothing_lost(folders, overwrites);

        for (const fs::path& where : folders) {
            Progress& progress = new_process();
            in_child([&] { work(where, 1, {2, 2, 0, plan.options}, progress); });
        }
        expect_nothing_lost(folders, overwrites);
    }

    std::vector<Progress*> processes;
};
INSTANTIATE_TEST_SUITE_P(, Crash, testing::Values(Buffering::mapped, Buffering::buffered),
                         [](const auto& test) { return test.param == Buffering::mapped ? "Mapped" : "Buffered"; });

TEST_P(Crash, AtEverySystemCall) { kill_at_every_system_call({12, 8, 1500, options()}); }

TEST_P(Crash, AtEverySystemCallOfAFlightRecorder) {
    TraceOptions ring = options();
    ring.max_stream_bytes = 16 << 10;
    ring.when_full = TraceOptions::WhenFull::overwrite;
    kill_at_every_system_call({6, 8, 2100, ring});
}

TEST_P(Crash, AtRandomMomentsWhileOthersCarryOn) {
    const Work plan{150, 40, 200, options(1ms)};
    std::mt19937 random{1};
    std::map<Phase, int> kills;
    std::vector<fs::path> folders;
    while (kills[Phase::start_up] + kills[Phase::declaration] + kills[Phase::recording] < 240 && !HasFailure()) {
        const fs::path where = folders.emplace_back(scratch / std::to_string(folders.size()));
        Progress& survivor = new_process();
        const Child carries_on{[&] { work(where, 0, plan, survivor); }};
        for (int id = 1; id <= 12; ++id) {
            // A timer of its own ends the victim, at whichever instruction it has reached by then.
            Progress& victim = new_process();
            const int armed_at = id % 3 == 0 ? -1 : static_cast<int>(random() % plan.events);
            const auto delay_ns = static_cast<long>(1 + random() % (id % 3 == 1 ? 20'000 : 500'000));
            const Child child{[&] {
                sigevent event{};
                event.sigev_notify = SIGEV_SIGNAL;
                event.sigev_signo = SIGKILL;
                timer_t timer{};
                const itimerspec once{{}, {0, delay_ns}};
                ASSERT_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
                work(where, id, plan, victim, [&](int step) {
                    if (step == armed_at) timer_settime(timer, 0, &once, nullptr);
                });
            }};
            const Outcome outcome = child.wait();
            EXPECT_THAT(outcome.status, testing::AnyOf(0, 128 + SIGKILL)) << outcome.err;
            ++kills[victim.phase];
        }
        EXPECT_EQ(carries_on.wait().status, 0);
        EXPECT_EQ(survivor.returned, plan.events);
    }
    expect_nothing_lost(folders);
    std::cout << "killed in start-up: " << kills[Phase::start_up] << ", declaring: " << kills[Phase::declaration]
              << ", recording or growing: " << kills[Phase::recording] << '\n';
}

}  // namespace
}  // namespace weft::test
