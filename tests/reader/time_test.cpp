// Times as people type them, and timestamps that wrap.
#include <gmock/gmock.h>

#include <cstdlib>
#include <ctime>
#include <random>

#include "reader/sample_trace.hpp"
#include "reader/select/selection_text.hpp"

namespace weft::test {
namespace {

TEST(TypedTime, TakesTheSpellingsThatPeopleUse) {
    constexpr std::int64_t start = 1'700'000'000'000'000'000;  // 2023-11-14 22:13:20 UTC
    for (const char* text :
         {"1700000001.5", " 1700000001.500000000999 ", "1700000001500 ms", "1700000001500000000NS", "+1.5",
          "+1500000us", "22:13:21.5", "[22:13:21.500000000]", "22:13:21,5", "2023-11-14 22:13:21.5",
          "2023/11/14  22:13:21.5 UTC", "2023-11-14T22:13:21.5Z", "2023-11-15t03:43:21.5+05:30", "17:13:21.5 -0500"}) {
        EXPECT_EQ(static_cast<std::int64_t>(TypedTime(text, true).resolve({start, start})), start + 1'500'000'000)
            << text;
    }
    EXPECT_EQ(static_cast<std::int64_t>(TypedTime("-.25", true).resolve({})), -250'000'000);
    EXPECT_EQ(static_cast<std::int64_t>(TypedTime("1970-01-02", true).resolve({})), 86'400'000'000'000);
    for (const char* text : {"", "noon", "25:00", "2023-02-30", "01/02/2024", "1,500", "5 min", "12:", "1.2.3",
                             "99999999999999999999999999999999"}) {
        EXPECT_THROW(TypedTime(text, true), std::invalid_argument) << text;
    }
}

// Central Europe, for as long as it lives.
struct WithSummerTime {
    static void set_zone(const char* zone) {
        setenv("TZ", zone, 1);
        tzset();
    }
    WithSummerTime() { set_zone("CET-1CEST,M3.5.0,M10.5.0/3"); }
    ~WithSummerTime() { set_zone("UTC"); }
    WithSummerTime(const WithSummerTime&) = delete;
    WithSummerTime& operator=(const WithSummerTime&) = delete;
};

// The range that `text` selects in a trace from `first` to `last`, in UTC. Those and the result are days of the month
// and times, such as `14 22:13`.
std::string range_in(const std::string& month, const char* first, const char* last, const reader::SelectionText& text) {
    const auto ns = [&](const char* time) {
        return static_cast<std::uint64_t>(TypedTime{month + '-' + time, true}.resolve({}));
    };
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"s", UsualPacket{.events = {{ns(first)}, {ns(last)}}}}}};
    const Selection selection = reader::TypedSelection{text}.resolve(Reader{trace.path()});
    const auto shown = [](std::optional<Int128> time) {
        return time ? format_date_and_time(*time / ns_per_second, true).value().substr(8, 8) : "";
    };
    return shown(selection.begin_ns) + ".." + shown(selection.end_ns);
}

TEST(TimeOfDay, IsItsFirstOccurrenceWithinTheTrace) {
    const auto night = [](const reader::SelectionText& text) {
        return range_in("2023-11", "14 22:13", "15 03:13", text);
    };
    EXPECT_EQ(night({.begin = "01:00"}), "15 01:00..");
    EXPECT_EQ(night({.end = "01:00"}), "..15 01:00");
    EXPECT_EQ(night({.time_range = "23:00,01:00"}), "14 23:00..15 01:00");
    EXPECT_EQ(night({.begin = "22:13", .end = "03:13"}), "14 22:13..15 03:13");
    EXPECT_EQ(night({.begin = "07:30+09:00", .end = "20:00-05:00"}), "14 22:30..15 01:00");

    const auto days = [](const reader::SelectionText& text) {
        return range_in("2023-11", "14 22:13", "18 03:13", text);
    };
    EXPECT_EQ(days({.begin = "22:00"}), "15 22:00..");
    EXPECT_EQ(days({.begin = "23:00", .end = "22:30"}), "14 23:00..15 22:30");
    EXPECT_EQ(days({.begin = "2023-11-17 09:00", .end = "10:00"}), "17 09:00..17 10:00");
    EXPECT_EQ(days({.begin = "+86400", .end = "23:00"}), "15 22:13..15 23:00");
    EXPECT_EQ(days({.begin = "0", .end = "10:00"}), "01 00:00..15 10:00");
}

TEST(TimeOfDay, OutsideTheTraceIsOnItsDateOrNearIt) {
    const auto brief = [](const reader::SelectionText& text) {
        return range_in("2023-11", "14 22:13", "14 22:20", text);
    };
    EXPECT_EQ(brief({.begin = "00:00", .end = "23:59"}), "14 00:00..14 23:59");
    EXPECT_EQ(brief({.begin = "22:15", .end = "00:10"}), "14 22:15..15 00:10");
    EXPECT_THROW(brief({.begin = "22:15", .end = "22:14"}), std::invalid_argument);
    EXPECT_EQ(brief({.begin = "22:00", .end = "01:00", .is_growing = true}), "14 22:00..15 01:00");
    EXPECT_EQ(brief({.begin = "01:00", .is_growing = true}), "15 01:00..");
    EXPECT_EQ(range_in("2023-11", "14 22:13", "15 03:13", {.begin = "20:00", .end = "05:00"}), "14 20:00..15 05:00");
}

TEST(TimeOfDay, FollowsTheLocalClock) {
    const WithSummerTime zone;
    EXPECT_EQ(range_in("2023-11", "14 22:13", "15 03:13", {.begin = "00:30"}), "14 23:30..");
    EXPECT_EQ(range_in("2023-11", "14 22:13", "15 03:13", {.begin = "00:30", .utc = true}), "15 00:30..");
    // On 29 October, the hour from 02:00 came twice.
    EXPECT_EQ(range_in("2023-10", "28 20:00", "29 04:00", {.begin = "02:30", .end = "02:10"}), "29 00:30..29 01:10");
    EXPECT_EQ(range_in("2023-10", "29 01:00", "29 04:00", {.begin = "02:30", .end = "04:00"}), "29 01:30..29 03:00");
    // On 26 March, it was skipped.
    EXPECT_EQ(range_in("2023-03", "25 20:00", "26 04:00", {.begin = "01:30", .end = "03:30"}), "26 00:30..26 01:30");
}

// One packet of events that are only a timestamp of 16 bits, with an end time if one is given.
Reading read_stamps(const std::vector<std::uint64_t>& times, std::optional<std::uint64_t> end_time = {}) {
    Bytes bytes;
    if (end_time) bytes.u64(times.front()).u64(*end_time);
    for (const std::uint64_t time : times) bytes.u16(time);
    const std::string context = end_time ? "packet.context := struct { u64 timestamp_begin, timestamp_end; };" : "";
    return read(
        {{"metadata", tsdl_prelude + "stream { event.header := struct { u16 timestamp; };" + context + "}; event { };"},
         {"s", bytes}});
}

TEST(Wrap, ThatMayBeTwoSwappedEventsIsPointedOut) {
    const Reading reading = read_stamps({1000, 1200, 1170, 1300});
    EXPECT_THAT(reading.times, testing::ElementsAre(1000, 1200, 65536 + 1170, 65536 + 1300));
    EXPECT_THAT(reading.messages, testing::HasSubstr("s: byte 4: warning: the 16-bit timestamp falls by 30, which is "
                                                     "read as a wrap and so as a pause of 65506 cycles"));
    EXPECT_THAT(read_stamps({1000, 1200, 1170, 1300}, 1300).causes(), testing::Contains(Cause::implausible_time));
    EXPECT_EQ(read_stamps({10, 9, 20, 18, 30, 27}).problems.size(), 3);
}

TEST(Wrap, IsNotDoubtedWithoutCause) {
    EXPECT_EQ(read_stamps({65530, 65533, 2, 7, 30'000, 10'000}).messages, "");
    EXPECT_EQ(read_stamps({1000, 1200, 65536 + 1170}, 70'000).messages, "");

    std::mt19937 random;
    std::size_t alarms = 0;
    for (int stream = 0; stream < 100; ++stream) {
        std::vector<std::uint64_t> times{1};
        while (times.size() < 1000) times.push_back(times.back() + random() % 65536);
        alarms += read_stamps(times).problems.size();
    }
    EXPECT_LE(alarms, 3) << "about 400 of these pauses are within 1/256 of a whole period";
}

}  // namespace
}  // namespace weft::test
