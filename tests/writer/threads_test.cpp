// Threads, signals and fork(). This is what the preset `tsan` runs.

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <thread>

#include "writer/events.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using Buffering = TraceOptions::Buffering;

void in_threads(int count, const std::function<void(int)>& body) {
    std::latch start{count};
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int i = 0; i < count; ++i) {
        threads.emplace_back([&, i] {
            start.arrive_and_wait();
            body(i);
        });
    }
}

std::map<std::int64_t, std::vector<std::int64_t>> counts_by(const std::vector<Printed>& events,
                                                            const std::string& key) {
    std::map<std::int64_t, std::vector<std::int64_t>> groups;
    for (const Printed& event : events) groups[event[key]].push_back(event["n"]);
    return groups;
}

std::ptrdiff_t count_entries(const fs::path& folder) { return std::distance(fs::directory_iterator{folder}, {}); }

struct Threads : WriterTest, testing::WithParamInterface<Buffering> {
    static TraceOptions options() { return {.record_thread_id = true, .buffering = GetParam(), .flush_interval = 1ms}; }
};
INSTANTIATE_TEST_SUITE_P(, Threads, testing::Values(Buffering::mapped, Buffering::buffered),
                         [](const auto& test) { return test.param == Buffering::mapped ? "Mapped" : "Buffered"; });

TEST_P(Threads, OpenDeclareRecordAndCloseAtOnce) {
    TraceOptions ordered = options();
    ordered.record_order = true;
    in_threads(8, [&](int i) {
        const DynamicEvent own = count_named("of thread " + std::to_string(i));
        for (int n = 0; n < 2000;) {
            const Trace trace{folder, ordered};
            const Stream stream = trace.stream(i);
            for (const int end = n + 200; n < end; ++n)
                EXPECT_TRUE(i % 2 == 0 ? trace.record<Count>(n) : stream.record(own, {n}));
        }
    });
    const std::vector<Printed> events = read_with({"babeltrace21", folder});
    audit(folder);
    const auto by_thread = counts_by(events, "vtid");
    EXPECT_EQ(by_thread.size(), 8);
    for (const auto& [thread, counts] : by_thread) EXPECT_EQ(counts, count_from(0, 2000));
    std::vector<std::int64_t> order = values(events, "order");
    std::sort(order.begin(), order.end());
    EXPECT_EQ(order, count_from(0, 16'000));
}

TEST_P(Threads, ThatComeAndGoPileNothingUp) {
    {
        const Trace trace{folder, options()};
        const std::ptrdiff_t descriptors = count_entries("/proc/self/fd");
        for (int wave = 0; wave < 250; ++wave) in_threads(4, [&](int i) { trace.record<Count>(4 * wave + i); });
        EXPECT_EQ(count_entries("/proc/self/fd"), descriptors);
    }
    EXPECT_LE(audit(folder).file_bytes.size(), 4);
    EXPECT_THAT(values(read_trace(folder), "n"), testing::UnorderedElementsAreArray(count_from(0, 1000)));
}

TEST_P(Threads, MayRecordAsTheyEnd) {
    static Trace trace;
    trace = Trace{folder, options()};
    pthread_key_t key{};
    pthread_key_create(&key, [](void*) { trace.record<Count>(2); });
    in_threads(1, [&](int) {
        thread_local const std::shared_ptr<void> farewell{nullptr, [](void*) { trace.record<Count>(1); }};
        pthread_setspecific(key, &key);
        trace.record<Count>(0);
    });
    in_threads(1, [&](int) { trace.record<Count>(3); });
    pthread_key_delete(key);
    trace = {};
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 4));
    EXPECT_EQ(audit(folder).file_bytes.size(), 1);
}

TEST_P(Threads, KeepTwoTracesApart) {
    {
        const Trace even{folder, options()};
        const Trace odd{scratch / "odd", options()};
        in_threads(1, [&](int) {
            for (int n = 0; n < 6; ++n) (n % 2 == 0 ? even : odd).record<Count>(n);
        });
    }
    EXPECT_THAT(values(read_trace(folder), "n"), ElementsAre(0, 2, 4));
    EXPECT_THAT(values(read_trace(scratch / "odd"), "n"), ElementsAre(1, 3, 5));
}

// As happens at exit, when a static Trace is destroyed under a detached thread.
TEST_P(Threads, MayGoOnRecordingWhileTheTraceIsClosed) {
    weft_trace* handle = Trace{folder, options()}.handle();
    const weft_field field{"n", Codec<std::int64_t>::type};
    const weft_event description{"count", &field, 1, WEFT_LEVEL_INFO, 0, 0};
    weft_event* event = weft_declare(&description, nullptr);
    std::atomic<bool> is_done = false;
    in_threads(2, [&](int i) {
        while (i == 0 && !is_done) Trace{folder, options()};
        for (int n = 0; i == 1 && n < 20'000; ++n) {
            const DynamicValue value = n;
            EXPECT_TRUE(weft_record_values(weft_thread_stream(handle), event, &value, 1, nullptr));
            if (n % 100 == 0) std::this_thread::sleep_for(100us);
        }
        is_done = true;
    });
    Trace{folder, options()}.flush();
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 20'000));
}

using Signal = Event<"signal", Field<"n", std::int64_t>>;
const Stream* interrupted = nullptr;
std::atomic<int> signals = 0;

void handle_signals_with(const Stream& stream) {
    interrupted = &stream;
    signals = 0;
    struct sigaction action {};
    action.sa_handler = [](int) { interrupted->record<Signal>(signals++); };
    sigaction(SIGUSR1, &action, nullptr);
}

TEST_P(Threads, ASignalHandlerMayRecordAtAnyMoment) {
    int count = 0;
    {
        const Stream stream = Trace{folder, options()}.stream(0);
        handle_signals_with(stream);
        const pthread_t victim = pthread_self();
        std::atomic<bool> is_done = false;
        const std::jthread sender{[&] {
            for (; !is_done; std::this_thread::sleep_for(10us)) pthread_kill(victim, SIGUSR1);
        }};
        for (; count < 30'000 || signals == 0; ++count) {
            stream.record<Count>(count);
            if (count >= 30'000) std::this_thread::sleep_for(1ms);
        }
        is_done = true;
    }
    std::map<std::string, std::vector<std::int64_t>> by_name;
    for (const Printed& event : read_trace(folder)) by_name[event.name].push_back(event["n"]);
    EXPECT_EQ(by_name["count"], count_from(0, count));
    EXPECT_EQ(by_name["signal"], count_from(0, signals));
}

// Raises a signal between the start of an event and its commit.
struct Interrupting : Codec<std::int64_t> {
    static unsigned char* write(unsigned char* at, std::int64_t value) {
        raise(SIGUSR1);
        return Codec<std::int64_t>::write(at, value);
    }
};

TEST_P(Threads, AnEventInTheMiddleOfAnotherGoesToASpareStream) {
    {
        const Stream stream = Trace{folder, options()}.stream(6);
        handle_signals_with(stream);
        for (int n = 0; n < 1000; ++n) stream.record<Event<"outer", Field<"n", Interrupting>>>(n);
    }
    const std::vector<Printed> events = read_trace(folder);
    EXPECT_THAT(counts_by(events, "cpu_id"),
                ElementsAre(testing::Pair(6, count_from(0, 1000)), testing::Pair(1 << 30, count_from(0, 1000))));
    EXPECT_THAT(values(events, "rank"), testing::Each(6));
}

using Cancellation = WriterTest;

TEST_F(Cancellation, WaitsUntilAfterAnEvent) {
    const Trace trace{folder};
    in_threads(1, [&](int) {
        pthread_cancel(pthread_self());
        for (int n = 0; n < 1000; ++n) trace.record<Count>(n);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    });
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1000));
}

using Fork = WriterTest;

TEST_F(Fork, AChildWritesToStreamsOfItsOwn) {
    const Trace trace{folder, {.record_thread_id = true}};
    const Stream stream = trace.stream(0);
    std::atomic<bool> is_done = false;
    std::latch started{1};
    std::jthread busy{[&] {
        trace.record<Padded>(0, "");
        started.count_down();
        for (int n = 1; !is_done; std::this_thread::sleep_for(100us)) trace.record<Padded>(n++, "");
    }};
    // A thread that is starting holds locks of AddressSanitizer's, which a fork() would leave locked in the child.
    started.wait();
    for (int n = 0; n < 20; ++n) {
        EXPECT_TRUE(n % 2 == 0 ? stream.record<Count>(n) : trace.record<Count>(n));
        in_child([&] {
            EXPECT_THAT([&] { trace.stream(0); }, IsRefusedWith("taken by the parent"));
            stream.record<Count>(0);
            trace.record<Count>(1);
            trace.stream(1 + n).record(count_named("count"), {2});
        });
    }
    is_done = true;
    busy.join();

    std::vector<Printed> events = read_trace(folder);
    std::erase_if(events, [](const Printed& event) { return event.name != "count"; });
    EXPECT_EQ(values(events, "pid"), values(events, "vtid"));
    const auto by_process = counts_by(events, "pid");
    EXPECT_EQ(by_process.size(), 21);
    for (const auto& [pid, counts] : by_process) EXPECT_EQ(counts, count_from(0, pid == getpid() ? 20 : 3));
}

}  // namespace
}  // namespace weft::test
