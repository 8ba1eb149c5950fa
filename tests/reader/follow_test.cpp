// Following a trace that grows, with the test deciding what has been written and what time it is.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "reader/follow/rounds.hpp"
#include "reader/sample_trace.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using Numbers = std::vector<std::int64_t>;

class Following {
public:
    explicit Following(const reader::SelectionText& selection = {})
        : rounds{{folder / "trace"},
                 {{},
                  [typed = reader::TypedSelection{selection}](const Reader& first) { return typed.resolve(first); },
                  1s}} {}

    void write(const std::string& name, const std::string& content) const {
        write_file(folder / "trace" / name, content);
    }

    // What the rounds of that much time deliver.
    Numbers wait(std::chrono::milliseconds time) {
        Numbers numbers;
        for (const auto end = now_ + time; now_ < end; now_ += 100ms) collect(rounds.begin_round(now_), numbers);
        return numbers;
    }
    Numbers finish() {
        Numbers numbers;
        collect(rounds.begin_last_round(), numbers);
        return numbers;
    }

    TemporaryFolder folder;
    reader::Rounds rounds;

private:
    void collect(Reader* round, Numbers& numbers) {
        if (round == nullptr) return;
        for (const EventView& event : *round) numbers.push_back(event["n"].as<std::int64_t>());
        rounds.end_round();
    }

    reader::Rounds::Clock::time_point now_;
};

TEST(Follow, AnIdleStreamHoldsTheOthersBackOnlyForTheDelay) {
    Following trace;
    EXPECT_THAT(trace.wait(200ms), IsEmpty());
    trace.write("metadata", usual_metadata());
    trace.write("a", UsualPacket{0, 0, {{10, 1}, {30, 3}}});
    trace.write("b", UsualPacket{1, 0, {{15, 2}}});
    EXPECT_THAT(trace.wait(500ms), ElementsAre(1));

    trace.write("b", UsualPacket{1, 0, {{15, 2}, {20, 20}}});  // the open packet grows
    EXPECT_THAT(trace.wait(500ms), ElementsAre(2));
    EXPECT_THAT(trace.wait(100ms), ElementsAre(20, 3));
    EXPECT_THAT(trace.wait(2s), IsEmpty());
    EXPECT_THAT(trace.finish(), IsEmpty());
    EXPECT_THAT(trace.rounds.problems().problems(), IsEmpty());
}

TEST(Follow, WaitsForAClassThatIsLate) {
    Following trace;
    trace.write("metadata", usual_metadata());
    trace.write("a", UsualPacket{0, 0, {{10, 1}, {20, 2, 7}, {30, 3}}});
    EXPECT_THAT(trace.wait(3s), ElementsAre(1));
    trace.write("metadata",
                usual_metadata() + "event { id = 7; stream_id = 0; fields := struct { u32 n; string s; }; };");
    trace.write("new", UsualPacket{1, 0, {{40, 4, 7}}});
    EXPECT_THAT(trace.wait(2s), ElementsAre(2, 3, 4));
    EXPECT_THAT(trace.rounds.problems().problems(), IsEmpty());
}

TEST(Follow, GoesOnAfterAnEventThatIsReallyBad) {
    Following trace;
    trace.write("metadata", usual_metadata());
    trace.write("a", std::string{UsualPacket{0, 0, {{10, 1}, {20, 2, 7}}}} + std::string{UsualPacket{0, 1, {{30, 3}}}});
    EXPECT_THAT(trace.wait(2s), ElementsAre(1, 3));
    ASSERT_EQ(trace.rounds.problems().problems().size(), 1);
    EXPECT_EQ(trace.rounds.problems().problems()[0].cause, Cause::unknown_event);
}

TEST(Follow, SelectsAndEndsWithItsRange) {
    Following trace{{.begin = "+110ns", .end = "230ns", .events = {"tock"}}};
    trace.write("metadata", usual_metadata());
    trace.write("a", usual_stream(0, 2));
    EXPECT_THAT(trace.wait(2s), ElementsAre(110, 130));
    EXPECT_FALSE(trace.rounds.is_over());
    trace.write("a", usual_stream(0, 4));
    EXPECT_THAT(trace.wait(2s), ElementsAre(210, 230));
    EXPECT_TRUE(trace.rounds.is_over());
}

TEST(Follow, AConditionWaitsForItsField) {
    Following trace{{.conditions = {"n > 110 or later == 1"}}};
    trace.write("metadata", usual_metadata());
    trace.write("a", usual_stream(0, 2));
    EXPECT_THAT(trace.wait(2s), ElementsAre(120, 130));
    EXPECT_THAT(trace.rounds.problems().problems(), ElementsAre(testing::Field(&Problem::cause, Cause::awaited_field)));
}

TEST(Follow, KnowsARenamedFileFromOneThatIsWrittenAnew) {
    Following trace;
    trace.write("metadata", usual_metadata());
    trace.write("a.part", usual_packet(0, 0));
    EXPECT_EQ(trace.wait(2s).size(), 4);
    std::filesystem::rename(trace.folder / "trace" / "a.part", trace.folder / "trace" / "a");
    EXPECT_THAT(trace.wait(2s), IsEmpty());
    trace.write("a", std::string{usual_packet(0, 7)} + std::string{usual_packet(0, 8)});
    EXPECT_EQ(trace.wait(2s).size(), 8);
    EXPECT_THAT(trace.rounds.problems().problems(), IsEmpty());
}

TEST(Follow, ReportsMetadataThatStaysBad) {
    Following trace;
    trace.write("metadata", "trace {");
    trace.wait(500ms);
    EXPECT_FALSE(trace.rounds.problems().has_errors());
    trace.wait(1s);
    EXPECT_TRUE(trace.rounds.problems().has_errors());
}

TEST(Follow, SaysWhenAFileWentBeforeItWasRead) {
    Following trace;
    trace.write("metadata", usual_metadata());
    trace.write("a-0", usual_packet(0, 0));
    trace.wait(2s);
    trace.write("a-5", usual_packet(0, 5));
    std::filesystem::remove(trace.folder / "trace" / "a-0");
    EXPECT_THAT(trace.wait(2s), ElementsAre(500, 510, 520, 530));
    EXPECT_EQ(trace.rounds.problems().problems().at(0).cause, Cause::unreadable_file);

    // The same, where the new file gets the old one's inode.
    std::filesystem::rename(trace.folder / "trace" / "a-5", trace.folder / "trace" / "a-9");
    trace.write("a-9", usual_packet(0, 9));
    EXPECT_EQ(trace.wait(2s).size(), 4);
    EXPECT_THAT(trace.rounds.problems().problems().at(1).file, testing::EndsWith("a-5"));
}

// Packets of two streams on one link, and a stream with narrow timestamps and no packets at all.
RC_GTEST_PROP(Follow, BytesThatArriveInAnyPiecesGiveEachEventOnce, ()) {
    std::mt19937_64 random{*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())};
    Files files{{"metadata", usual_metadata()}};
    if (random() % 2 == 0) {
        for (std::uint64_t i = 0; i < 6; ++i) files["link"] += usual_packet(i % 2, i / 2);
    } else {
        files["metadata"] =
            tsdl_prelude +
            "stream { event.header := struct { u8 timestamp; }; }; event { fields := struct { u16 n; string s; }; };";
        for (std::uint64_t n = 1; n < 100; ++n) files["link"] += Bytes{}.u8(n * 100).u16(n).text("abc");
    }
    Following trace;
    trace.write("metadata", files["metadata"]);
    Numbers numbers;
    for (std::size_t size = 0; size < files["link"].size();) {
        trace.write("link", files["link"].substr(0, size += random() % 200));
        std::ranges::copy(trace.wait(random() % 4 * 100ms), std::back_inserter(numbers));
    }
    std::ranges::copy(trace.finish(), std::back_inserter(numbers));
    std::ranges::sort(numbers);
    RC_ASSERT(numbers == read(files).numbers);
    RC_ASSERT(!trace.rounds.problems().has_errors());
}

}  // namespace
}  // namespace weft::test
