// Clocks, given times, recorded order and regions.

#include <atomic>
#include <thread>

#include "writer/events.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using Clock = TraceOptions::Clock;
using Time = WriterTest;

std::uint64_t wall_ns() {
    return std::chrono::nanoseconds{std::chrono::system_clock::now().time_since_epoch()}.count();
}

// Changes only when the wall clock is set.
std::chrono::nanoseconds wall_clock_offset() {
    return std::chrono::system_clock::now().time_since_epoch() - std::chrono::steady_clock::now().time_since_epoch();
}

std::vector<std::uint64_t> times(const std::vector<Printed>& events) {
    std::vector<std::uint64_t> result(events.size());
    std::transform(events.begin(), events.end(), result.begin(), std::mem_fn(&Printed::ns));
    return result;
}

// Three processes of two threads each count to `last`, in an order that follows neither their ids nor their files.
void count_in_turns(const std::filesystem::path& folder, const TraceOptions& options, int last) {
    auto& turn = shared<std::atomic<int>>();
    in_children(3, [&](int rank) {
        const Trace trace{folder, options};
        const auto take_turns = [&](const auto& target, int player) {
            for (int n = 0; n < last; ++n) {
                if (n * 5 % 6 != player) continue;
                while (turn != n) std::this_thread::yield();
#ifdef __x86_64__
                // Or the cycle counter may be read ahead of `turn`.
                __builtin_ia32_lfence();
#endif
                target.template record<Count>(n);
                ++turn;
            }
        };
        const std::jthread other{[&] { take_turns(trace, 2 * rank); }};
        take_turns(trace.stream(rank), 2 * rank + 1);
    });
}

TEST_F(Time, ProcessesShareOneClockFromTheEpoch) {
    std::vector clocks{Clock::monotonic};
#ifdef __x86_64__
    clocks.push_back(Clock::cycle_counter);
#endif
    for (const Clock clock : clocks) {
        std::filesystem::remove_all(folder);
        const std::chrono::nanoseconds offset = wall_clock_offset();
        const std::uint64_t before = wall_ns();
        count_in_turns(folder, {.clock = clock}, 600);
        const std::uint64_t after = wall_ns();
        const std::uint64_t slack_ns = 1'000'000 + std::chrono::abs(wall_clock_offset() - offset).count();
        const std::vector<Printed> events = read_trace(folder);
        ASSERT_EQ(values(events, "n"), count_from(0, 600));
        EXPECT_GE(events.front().ns, before - slack_ns);
        EXPECT_LE(events.back().ns, after + slack_ns);
    }
}

TEST_F(Time, AGivenTimeThatGoesBackIsRefused) {
    for (const Clock clock : {Clock::caller, Clock::monotonic}) {
        for (const auto buffering : {TraceOptions::Buffering::mapped, TraceOptions::Buffering::buffered}) {
            std::filesystem::remove_all(folder);
            const std::string told = in_child([&] {
                const Trace trace{folder, {.clock = clock, .buffering = buffering}};
                const Stream stream = trace.stream(1);
                EXPECT_TRUE(stream.record_at<Count>(500, 1));
                EXPECT_TRUE(stream.record_at<Count>(500, 2));
                EXPECT_FALSE(stream.record_at<Count>(499, -1));
                EXPECT_FALSE(stream.record_at<Count>(UINT64_MAX, -1));
                EXPECT_TRUE(stream.record_at(900, count_named("dynamic"), {3}));
                EXPECT_TRUE(trace.stream(0).record_at<Padded>(0, 0, std::string(5000, 'x')));
            });
            EXPECT_THAT(told, testing::HasSubstr("\"count\" was refused: its time is before that of the last one"));
            EXPECT_EQ(told.find("was refused"), told.rfind("was refused"));
            const std::vector<Printed> events = read_trace(folder, {.has_drops = true});
            EXPECT_EQ(audit(folder).events_discarded, 2);
            EXPECT_THAT(times(events), ElementsAre(0, 500, 500, 900));
            EXPECT_EQ(values(events, "n"), count_from(0, 4));
        }
    }
}

TEST_F(Time, TheClockIsRefusedAfterAGivenTimeInTheFuture) {
    for (const Clock clock : {Clock::monotonic, Clock::cycle_counter}) {
        std::filesystem::remove_all(folder);
        in_child([&] {
            const Stream stream = Trace{folder, {.clock = clock}}.stream(0);
            EXPECT_TRUE(stream.record_at<Count>(2 * wall_ns(), 0));
            EXPECT_FALSE(stream.record<Count>(1));
        });
        EXPECT_THAT(values(read_trace(folder, {.has_drops = true}), "n"), ElementsAre(0));
        EXPECT_EQ(audit(folder).events_discarded, 1);
    }
}

TEST_F(Time, WithoutAFunctionTheCallersClockStandsStill) {
    const Stream stream = Trace{folder, {.clock = Clock::caller}}.stream(0);
    stream.record_at<Count>(70, 0);
    stream.record<Count>(1);
    EXPECT_THAT(times(read_trace(folder)), ElementsAre(70, 70));
}

TEST_F(Time, TheCallersFunctionIsAskedOnceForEachEvent) {
    static std::uint64_t ticks = 0;
    const Trace trace{folder, {.clock = Clock::caller, .now = [] { return ticks++; }}};
    for (int n = 0; n < 1000; ++n) trace.record<Count>(n);
    const std::vector<Printed> events = read_trace(folder);
    ASSERT_EQ(events.size(), 1000);
    for (const Printed& event : events) ASSERT_EQ(event.ns, event["n"]);
}

TEST_F(Time, RecordedOrderOutdoesACoarseClock) {
    const auto whole_hours = [] { return wall_ns() / 3'600'000'000'000 * 3'600'000'000'000; };
    count_in_turns(folder, {.clock = Clock::caller, .record_order = true, .now = whole_hours}, 600);
    EXPECT_THAT(read_file(folder / "metadata"), testing::HasSubstr("weft_order_field = \"order\";"));

    const std::vector<Printed> by_stream = read_with({"babeltrace21", folder});
    ASSERT_EQ(by_stream.size(), 600);
    EXPECT_NE(values(by_stream, "n"), count_from(0, 600));
    EXPECT_EQ(values(by_stream, "order"), values(by_stream, "n"));
#ifdef WEFT_HAS_COMMAND
    EXPECT_EQ(values(read_with({weft_command, "print", folder}), "n"), count_from(0, 600));
#endif
}

using Regions = WriterTest;

TEST_F(Regions, NestAndEndWithTheirScope) {
    const Trace trace{folder};
    const Stream stream = trace.stream(0);
    try {
        const Region outer{trace.stream(0), "outer"};
        const Region inner{trace, "a name that is made on the spot, number " + std::to_string(1)};
        throw std::runtime_error{"leaves both"};
    } catch (const std::runtime_error&) {
        stream.record<Count>(1);
    }
    EXPECT_THAT(texts(read_trace(folder)),
                ElementsAre(R"(region_enter { name = "outer" })",
                            R"(region_enter { name = "a name that is made on the spot, number 1" })",
                            R"(region_exit { name = "a name that is made on the spot, number 1" })",
                            R"(region_exit { name = "outer" })", "count { n = 1 }"));
}

}  // namespace
}  // namespace weft::test
