// weft print --follow and weft::Follower, beside real writers.
#include <gmock/gmock.h>
#include <weft/follower.hpp>
#include <weft/writer.hpp>

#include <algorithm>
#include <future>
#include <latch>
#include <thread>

#include "support/files.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using Step = Event<"step", Field<"n", int>, Field<"note", std::string_view>>;

void write_for_a_while(const std::string& folder, unsigned id, TraceOptions::Buffering buffering, std::latch& late) {
    std::this_thread::sleep_for(id * 150ms);
    Trace trace{folder, {.record_order = true, .buffering = buffering, .flush_interval = 50ms}};
    Stream stream = trace.stream(id);
    for (int n = 0; n < 20'000; ++n) {
        stream.record<Step>(n, "halo");
        if (n % 250 == 0) std::this_thread::sleep_for(10ms);
    }
    stream.record(DynamicEvent{"late-" + std::to_string(id), {{"n", DynamicType::of<int>()}}}, {7});
    // The follower shows an event once every stream has a later one.
    late.arrive_and_wait();
    stream.record<Step>(-1, "last");
}

TEST(Follow, PrintsWhatALaterPrintDoes) {
    for (const auto buffering : {TraceOptions::Buffering::mapped, TraceOptions::Buffering::buffered}) {
        const TemporaryFolder folder;
        const std::string trace = folder / "run", out = folder / "out";
        // It is interrupted only once it has shown every writer's late event by itself. The delay never runs out,
        // since a busy machine may pause a writer for any time between its clock and its store.
        auto follower = std::async([&] {
            return run({"bash", "-c", R"sh("$0" print --follow --follow-delay 3600 "$1" >"$2" & follower=$!
                        for _ in $(seq 2000); do
                            [ -e "$3" ] && [ "$(grep -c late- "$2")" = 3 ] && shown=yes && break; sleep 0.1
                        done
                        kill -TERM $follower; wait $follower && [ -n "$shown" ])sh",
                        weft_command, trace, out, folder / "written"});
        });
        {
            std::latch late{3};
            std::vector<std::jthread> writers;
            for (unsigned id = 1; id <= 3; ++id)
                writers.emplace_back(write_for_a_while, trace, id, buffering, std::ref(late));
        }
        write_file(folder / "written", "");
        const Outcome followed = follower.get();
        EXPECT_EQ(followed.status, 0) << followed.err;
        const std::string text = read_file(out);
        EXPECT_EQ(std::ranges::count(text, '\n'), 60'006);
        EXPECT_TRUE(text == run({weft_command, "print", trace}).out);
    }
}

TEST(Follow, AProgramGetsEachEventUnderTheIndexesThatItsClassAndStreamHadBefore) {
    const TemporaryFolder folder;
    Follower follower{folder / "run", {.delay = 0ms}};
    EXPECT_EQ(follower.next(0ms), nullptr);
    const auto next = [&] {
        const EventView* event = follower.next(10min);
        return std::tuple{std::string{event->name()}, event->class_index(), event->stream_index()};
    };

    Trace trace{folder / "run", {.buffering = TraceOptions::Buffering::mapped}};
    Stream later = trace.stream(2);
    later.record<Step>(1, "");
    const auto first = next();
    trace.stream(1).record(DynamicEvent{"new", {}}, {});
    EXPECT_THAT(next(), testing::FieldsAre("new", testing::Ne(std::get<1>(first)), 1));
    EXPECT_EQ(follower.next(400ms), nullptr);
    later.record<Step>(2, "within the packet");
    EXPECT_EQ(next(), first);

    later.record<Step>(3, "");
    follower.finish();
    EXPECT_EQ(next(), first);
    EXPECT_EQ(follower.next(10min), nullptr);
    EXPECT_TRUE(follower.has_ended());
}

}  // namespace
}  // namespace weft::test
