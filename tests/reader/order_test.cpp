// Finding streams, merging them, and choosing among their events.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>

#include "reader/sample_trace.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string packets(std::uint64_t stream, std::initializer_list<std::uint64_t> sequence) {
    std::string bytes;
    for (const std::uint64_t number : sequence) bytes += usual_packet(stream, number);
    return bytes;
}

void expect_whole_stream(const Files& files, std::size_t packet_count) {
    const SampleTrace trace{files};
    Reader reader{trace.path()};
    ASSERT_EQ(reader.streams().size(), 1);
    EXPECT_EQ(reader.streams()[0].packets, packet_count);
    const Reading reading = read_rest(reader);
    EXPECT_EQ(reading.numbers, read({{"metadata", usual_metadata()}, {"s", usual_stream(0, packet_count)}}).numbers);
    EXPECT_EQ(reading.messages, "");
}

TEST(Streams, SplitOverFilesWhoseNamesHaveWrapped) {
    expect_whole_stream({{"metadata", usual_metadata()},
                         {"chan_0_0", packets(0, {4})},
                         {"chan_0_1", packets(0, {0, 1})},
                         {"chan_0_2", packets(0, {2, 3})}},
                        5);
}

TEST(Streams, RotatedIntoChunksWhoseMetadataGrows) {
    const std::string grown = usual_metadata() + "event { name = late; id = 9; stream_id = 0; };";
    expect_whole_stream({{"b/ust/metadata", usual_metadata()},
                         {"b/ust/s", packets(0, {0})},
                         {"a/ust/metadata", grown},
                         {"a/ust/s", packets(0, {1, 2})}},
                        3);
}

TEST(Streams, InSnapshotsThatOverlap) {
    expect_whole_stream({{"1/metadata", usual_metadata()},
                         {"1/s", packets(0, {0, 1, 2})},
                         {"2/metadata", usual_metadata()},
                         {"2/s", packets(0, {1, 2, 3})}},
                        4);
}

TEST(Streams, InSnapshotsOfWhichOneCaughtAPacketEarly) {
    UsualPacket early = usual_packet(0, 1);
    early.events.resize(2);
    expect_whole_stream({{"1/metadata", usual_metadata()},
                         {"1/s", packets(0, {0}) + std::string{early}},
                         {"2/metadata", usual_metadata()},
                         {"2/s", packets(0, {1, 2})}},
                        3);
}

TEST(Streams, WithOnlyANarrowCounter) {
    const auto numbers_of = [](std::initializer_list<std::pair<int, int>> numbered, std::string_view tail = {}) {
        Bytes stream;
        for (const auto& [sequence, n] : numbered) stream.u8(24).u8(sequence).u8(n);
        const std::string metadata = tsdl_prelude +
                                     "stream { packet.context := struct { u8 packet_size; u8 packet_seq_num; }; }; "
                                     "event { fields := struct { u8 n; }; };";
        return read({{"metadata", metadata}, {"s", stream.raw(tail)}}).numbers;
    };
    EXPECT_THAT(numbers_of({{254, 1}, {0, 3}, {255, 2}, {0, 3}, {1, 4}}), ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(numbers_of({{9, 1}, {200, 2}, {30, 3}}), ElementsAre(1, 2, 3));
    // A counter that never counts does not make packets with the same content copies.
    EXPECT_THAT(numbers_of({{0, 7}, {0, 7}, {0, 7}}, from_hex("20 0 7")), ElementsAre(7, 7, 7, 7));
}

TEST(Streams, ThatShareAnIdByMistakeLoseNothing) {
    UsualPacket twin = usual_packet(0, 0);
    twin.events[1].n = 11;
    const Reading reading = read({{"metadata", usual_metadata()}, {"a", packets(0, {0})}, {"b", twin}});
    EXPECT_THAT(reading.numbers, ElementsAre(0, 0, 10, 11, 20, 20, 30, 30));
    EXPECT_THAT(reading.causes(), ElementsAre(Cause::shared_stream_id));
}

TEST(Streams, ThatShareAFile) {
    const Reading reading =
        read({{"metadata", usual_metadata()}, {"link", packets(1, {0}) + packets(0, {0}) + packets(1, {1})}});
    EXPECT_THAT(reading.numbers, ElementsAre(0, 1, 10, 11, 20, 21, 30, 31, 101, 111, 121, 131));
    EXPECT_THAT(reading.causes(), ElementsAre(Cause::mixed_streams));
}

TEST(Streams, WhoseClockWasResetKeepTheirOrder) {
    const Reading reading =
        read({{"metadata", usual_metadata()},
              {"s", std::string{UsualPacket{0, 0, {{900, 1}}}} + std::string{UsualPacket{0, 1, {{5, 2}}}}}});
    EXPECT_THAT(reading.numbers, ElementsAre(1, 2));
    EXPECT_THAT(reading.causes(), ElementsAre(Cause::time_goes_back));
}

TEST(Streams, ReportWhatTheTracerLost) {
    UsualPacket later = usual_packet(0, 4);
    later.discarded = 17;
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"s", packets(0, {0, 1}) + std::string{later}}}};
    Reader reader{trace.path()};
    EXPECT_EQ(reader.streams()[0].discarded_events, 17);
    EXPECT_EQ(reader.streams()[0].lost_packets, 2);
    const Reading reading = read_rest(reader);
    EXPECT_THAT(reading.messages, HasSubstr("s: byte 512: warning: the tracer discarded 17 events near 0.000000400 s"));
    EXPECT_THAT(reading.messages, HasSubstr("the stream lacks 2 packets"));
    EXPECT_FALSE(reading.has_errors);
}

TEST(Traces, WithOneUuidButOtherClocksStayApart) {
    const Reading reading = read({{"a/metadata", usual_metadata("offset = 15;")},
                                  {"a/s", packets(0, {0})},
                                  {"b/metadata", usual_metadata()},
                                  {"b/s", packets(0, {0})}});
    EXPECT_THAT(reading.times, ElementsAre(0, 10, 15, 20, 25, 30, 35, 45));
    EXPECT_THAT(reading.causes(), ElementsAre(Cause::unrelated_clocks));
}

TEST(Traces, AreFoundOnceThroughLinksAndRepeats) {
    const SampleTrace trace{
        {{"run/metadata", usual_metadata()}, {"run/s", usual_stream(0)}, {".hidden/metadata", "junk"}}};
    std::filesystem::create_directory_symlink(trace.path(), trace / "loop");
    const std::filesystem::path folders[] = {trace.path(), trace / "run", trace / "run" / "metadata"};
    Reader reader{folders};
    EXPECT_EQ(read_rest(reader).events.size(), 12);
    EXPECT_THROW(Reader{trace / "absent"}, ReadError);
    EXPECT_THROW(Reader{trace / "run" / "s"}, ReadError);
    EXPECT_THROW(Reader{TemporaryFolder{}.path()}, ReadError);
}

TEST(Traces, WithoutTheirMetadataAreNotPassedOverInSilence) {
    EXPECT_THAT(read({{"1/metadata", usual_metadata()}, {"2/s", usual_stream(0)}}).messages,
                HasSubstr("2: error: this folder has stream files but no `metadata`"));
}

TEST(Traces, WithBrokenMetadataDoNotStopOthers) {
    const Reading reading =
        read({{"a/metadata", "trace {"}, {"a/s", "?"}, {"b/METADATA", usual_metadata()}, {"b/s", usual_stream(0)}});
    EXPECT_EQ(reading.events.size(), 12);
    EXPECT_TRUE(reading.has_errors);
}

// Three events at one time, whose stream ids, file names, names and numbers each give another order.
Files tied(const std::string& environment = {}) {
    return {{"metadata", usual_metadata("freq = 1000000000;", environment)},
            {"s9", UsualPacket{0, 0, {{5, 30, 1, "b"}}}},
            {"s10", UsualPacket{1, 0, {{5, 10, 1, "c"}}}},
            {"s2", UsualPacket{2, 0, {{5, 20, 0, "a"}}}}};
}

std::vector<std::int64_t> order_by(std::vector<TieBreak> tie_breaks, const Files& files = tied()) {
    return read(files, {.tie_breaks = std::move(tie_breaks)}).numbers;
}

TEST(TieBreak, EachRuleGivesItsOrder) {
    EXPECT_THAT(order_by({}), ElementsAre(30, 10, 20));
    EXPECT_THAT(order_by({TieBreak::file()}), ElementsAre(10, 20, 30));
    EXPECT_THAT(order_by({TieBreak::field("n")}), ElementsAre(10, 20, 30));
    EXPECT_THAT(order_by({TieBreak::field("text")}), ElementsAre(20, 30, 10));
    EXPECT_THAT(order_by({TieBreak::field("cpu_id")}), ElementsAre(30, 10, 20));
    EXPECT_THAT(order_by({TieBreak::events({"ti*", "tock"})}), ElementsAre(20, 30, 10));
    EXPECT_THAT(order_by({TieBreak::events({"tock", "tick"}), TieBreak::field("n")}), ElementsAre(10, 30, 20));
    EXPECT_THAT(order_by({TieBreak::comparator(
                    [](const EventView& a, const EventView& b) { return a.stream().id > b.stream().id; })}),
                ElementsAre(20, 10, 30));
}

TEST(TieBreak, ARecordedOrderIsUsedUnasked) {
    const Files files = tied("weft_order_field = \"n\";");
    EXPECT_THAT(order_by({}, files), ElementsAre(10, 20, 30));
    EXPECT_THAT(order_by({TieBreak::stream()}, files), ElementsAre(30, 10, 20));
}

TEST(TieBreak, NeverReordersAStream) {
    const Files files{
        {"metadata", usual_metadata()}, {"a", UsualPacket{0, 0, {{5, 9}, {5, 1}}}}, {"b", UsualPacket{1, 0, {{5, 4}}}}};
    EXPECT_THAT(order_by({TieBreak::field("n")}, files), ElementsAre(4, 9, 1));
}

TEST(TieBreak, PicosecondsComeBeforeAnyRule) {
    const Reading reading =
        read({{"metadata", usual_metadata("freq = 1000000000000; offset_s = 1700000000; offset = 250;")},
              {"a", UsualPacket{0, 0, {{700, 3}}}},
              {"b", UsualPacket{1, 0, {{1, 1}, {749, 4}, {750, 5}}}},
              {"c", UsualPacket{2, 0, {{2, 2}}}}});
    EXPECT_THAT(reading.numbers, ElementsAre(1, 2, 3, 4, 5));
    EXPECT_EQ(reading.times.at(3), 1'700'000'000'000'000'000);
    EXPECT_EQ(reading.times.at(4), 1'700'000'000'000'000'001);
}

TEST(Merge, TimesPastSixtyFourBitsKeepTheirOrder) {
    const Reading reading = read({{"a/metadata", usual_metadata("offset_s = 900000000000;")},
                                  {"a/s", UsualPacket{0, 0, {{9, 3}}}},
                                  {"a/t", UsualPacket{1, 0, {{8, 2}}}},
                                  {"b/metadata", usual_metadata("offset_s = -5;")},
                                  {"b/s", UsualPacket{0, 0, {{0, 1}}}}});
    EXPECT_THAT(reading.numbers, ElementsAre(1, 2, 3));
}

// The merge's words hold 58 bits of time beside this many streams.
TEST(Merge, TimesFarFromTheFirstKeepTheirOrder) {
    Files files{{"metadata", usual_metadata()}};
    constexpr std::uint64_t streams = 40, far = std::uint64_t{1} << 60;
    for (std::uint32_t n = 0; n < streams; ++n)
        files[std::to_string(n)] = UsualPacket{n, 0, {{100 + n, n}, {far - n, 79 - n}, {far + 1, 80 + n}}};
    const Reading reading = read(files);
    EXPECT_EQ(reading.numbers.size(), 3 * streams);
    EXPECT_TRUE(std::ranges::is_sorted(reading.numbers));
}

TEST(Selection, ThatIsRefusedLeavesTheReaderWhereItWas) {
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"s", usual_stream(0)}}};
    Reader reader{trace.path()};
    EXPECT_EQ(reader.next()->ns(), 0);
    EXPECT_THROW(reader.select({.where = "m == 1"}), std::out_of_range);
    EXPECT_EQ(reader.next()->ns(), 10);
}

TEST(Selection, AStreamWithoutAnyTimeIsNoPartOfTheTracesRange) {
    const SampleTrace trace{{{"metadata", tsdl_prelude + R"(
        stream { packet.context := struct { u32 packet_size; }; event.header := struct { u64 timestamp; }; };
        event { name = e; };)"},
                             {"busy", Bytes{}.u32(96).u64(500)},
                             {"idle", Bytes{}.u32(32)}}};
    EXPECT_EQ(static_cast<std::int64_t>(Reader{trace.path()}.time_range()->low), 500);
}

TEST(Selection, SeekingFindsEveryEventAmongPacketsOfOneSizeOrSeveral) {
    for (const std::size_t odd_size : {256, 512}) {
        std::string stream;
        for (std::uint64_t sequence = 0; sequence < 23; ++sequence) {
            UsualPacket packet = usual_packet(0, sequence);
            if (sequence == 9) packet.size = odd_size;
            stream += packet;
        }
        const SampleTrace trace{{{"metadata", usual_metadata()}, {"s", stream}}};
        Reader reader{trace.path()};
        for (const std::int64_t time : read_rest(reader).times) {
            reader.seek(time - 1);
            ASSERT_EQ(reader.next()->ns(), time);
        }
    }
}

TEST(Selection, ByNameStreamAndIntersection) {
    const Files files{{"metadata", usual_metadata()}, {"a", packets(0, {0, 1})}, {"sub_b", packets(1, {1, 2})}};
    EXPECT_THAT(read(files, {.events = {"to*"}, .stream_ids = {{1, 5}}}).numbers, ElementsAre(111, 131, 211, 231));
    EXPECT_THAT(read(files, {.end_ns = 101, .stream_files = {"*_b"}}).numbers, ElementsAre(101));
    EXPECT_THAT(read(files, {.stream_intersection = true}).numbers, ElementsAre(101, 110, 111, 120, 121, 130));
    EXPECT_THAT(read(files, {.events = {"tack"}}).messages,
                HasSubstr("no event is named `tack`; did you mean `tick`?"));
}

TEST(Selection, SeekingGoesBothWaysAndSkipsEarlierPackets) {
    const SampleTrace trace{
        {{"metadata", usual_metadata()}, {"s", overwritten(usual_stream(0, 50), UsualPacket::head_bytes, "?")}}};
    Reader reader{trace.path()};
    reader.seek(4005);
    EXPECT_EQ(reader.next()->ns(), 4010);
    reader.seek(300);
    EXPECT_EQ(reader.next()->ns(), 300);
    EXPECT_THAT(reader.problems(), IsEmpty());
    reader.seek(5000);
    EXPECT_EQ(reader.next(), nullptr);
    EXPECT_EQ(reader.next(), nullptr);
}

TEST(Selection, AStartTimeThatIsNeverUpdatedSkipsNothing) {
    std::string stream;
    for (std::uint64_t sequence = 0; sequence < 5; ++sequence) {
        stream += overwritten(usual_packet(0, sequence), UsualPacket::end_time_at - 8, Bytes{}.u64(0).u64(0));
    }
    EXPECT_EQ(read({{"metadata", usual_metadata()}, {"s", stream}}, {.begin_ns = 100}).events.size(), 16);
}

RC_GTEST_PROP(Merge, IsASortAndARangeIsAFilter, ()) {
    std::mt19937_64 random{*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())};
    Files files{{"metadata", usual_metadata()}};
    std::vector<std::pair<std::uint64_t, std::int64_t>> all;
    for (std::uint64_t stream = 0, streams = 1 + random() % 80; stream < streams; ++stream) {
        for (std::uint64_t sequence = 0, time = 0, count = random() % 6; sequence < count; ++sequence) {
            UsualPacket packet{stream, sequence, {}, sequence / 2};
            for (std::uint64_t left = 1 + random() % 4; left > 0; --left) {
                packet.events.push_back({time += random() % 4, static_cast<std::uint32_t>(all.size())});
                all.emplace_back(time, all.size());
            }
            files["s" + std::to_string(stream) + "_" + std::to_string(sequence / 3)] += packet;
        }
    }
    std::ranges::sort(all);
    const std::uint64_t begin = random() % 20, end = begin + random() % 30;
    std::vector<std::int64_t> expected;
    for (const auto& [time, n] : all) {
        if (begin <= time && time <= end) expected.push_back(n);
    }
    RC_ASSERT(read(files, {.begin_ns = begin, .end_ns = end}).numbers == expected);
}

}  // namespace
}  // namespace weft::test
