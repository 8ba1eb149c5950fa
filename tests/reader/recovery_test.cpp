// Damage, accidents and bent rules: what is delivered, and what is said.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <random>
#include <set>

#include "reader/sample_trace.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Accident {
    std::string name, stream;
    std::size_t events;
    Severity severity;
    Cause cause;
    std::uint64_t byte;
    std::string says = {};
};

std::string with_number(std::size_t offset, std::uint64_t value) {
    return overwritten(usual_stream(0), offset, Bytes{}.u64(value));
}

std::string with_sizes_in_bytes(std::size_t packet_bytes) {
    std::string stream;
    for (std::uint64_t sequence = 0; sequence < 3; ++sequence) {
        UsualPacket packet = usual_packet(0, sequence);
        packet.size = packet_bytes;
        stream += overwritten(packet, UsualPacket::content_size_at, Bytes{}.u64(148).u64(packet_bytes));
    }
    return stream;
}

TEST(Recovery, EachAccidentCostsOnlyWhatItDestroyed) {
    using enum Severity;
    using enum Cause;
    const std::string whole = usual_stream(0), first = usual_packet(0, 0), second = usual_packet(0, 1),
                      third = usual_packet(0, 2);
    constexpr std::size_t events_at = 256 + UsualPacket::head_bytes;
    for (const Accident& accident : std::initializer_list<Accident>{
             {"cut in an event", whole.substr(0, events_at + 40), 6, error, cut_packet, 256},
             {"cut in a head", whole.substr(0, 256 + 30), 4, error, cut_packet, 256},
             {"cut in padding", whole.substr(0, 500), 8, violation, cut_packet, 256},
             {"bytes lost in the middle", whole.substr(0, events_at + 32) + third, 10, error, cut_packet, 256,
              "another packet starts"},
             {"zero tail", whole + std::string(5000, '\0'), 12, violation, blank_bytes, 768},
             {"erased flash", whole + std::string(5000, '\xFF'), 12, violation, blank_bytes, 768},
             {"zeros between packets", first + std::string(77, '\0') + second + third, 12, violation, blank_bytes, 256},
             {"zeroed packet", first + std::string(256, '\0') + third, 8, error, blank_bytes, 256},
             {"console text first", "booting...\r\n" + whole, 12, error, foreign_bytes, 0, "12 bytes are skipped"},
             {"console text between", first + "warning: low battery\n" + second + third, 12, error, foreign_bytes, 256},
             {"overwritten packet", first + std::string(256, '\xA5') + third, 8, error, foreign_bytes, 256},
             {"overwritten magic", overwritten(whole, 256, "oops"), 12, violation, wrong_magic, 256},
             {"wrong UUID", overwritten(whole, 256 + UsualPacket::uuid_at, "B"), 12, violation, wrong_uuid, 256},
             {"size past the file", with_number(256 + UsualPacket::packet_size_at, 1ULL << 40), 12, violation,
              cut_packet, 256},
             {"size swallows the next", with_number(256 + UsualPacket::packet_size_at, 8 * 512), 12, violation,
              cut_packet, 256},
             {"size is no whole byte", with_number(256 + UsualPacket::packet_size_at, 2049), 12, error, packet_lengths,
              256},
             {"content past the packet", with_number(256 + UsualPacket::content_size_at, 99999), 12, error,
              packet_lengths, 256},
             {"content never written", with_number(512 + UsualPacket::content_size_at, 0), 12, violation,
              unclosed_packet, 512},
             {"end time never written", with_number(512 + UsualPacket::end_time_at, 0), 12, violation, unclosed_packet,
              512},
             {"sizes in bytes", with_sizes_in_bytes(256), 12, error, packet_lengths, 0,
              "count bytes, where bits are due"},
             {"unknown id", overwritten(whole, events_at + 16, Bytes{}.u16(57)), 9, error, unknown_event,
              events_at + 16, "event id 57 is not in the metadata (ids 0..1)"},
             {"reversed id", overwritten(whole, events_at + 16, Bytes{}.u16(256)), 9, error, unknown_event,
              events_at + 16, "wrong byte order"},
             {"string without an end", overwritten(whole, events_at + 63, "y"), 11, error, undecodable_event,
              events_at + 48, "the string in `text` has no end"},
             {"time goes back", with_number(events_at + 34, 105), 12, violation, time_goes_back, events_at + 32},
             {"time goes back between packets", with_number(events_at + 2, 5), 12, violation, time_goes_back,
              events_at},
             {"event before its packet", with_number(events_at + 2, 99), 12, violation, event_outside_packet,
              events_at},
             {"event after its packet", with_number(events_at + 50, 150), 12, violation, event_outside_packet,
              events_at + 48},
             {"packets out of place", third + first + second, 12, violation, misplaced_packet, 512},
         }) {
        SCOPED_TRACE(accident.name);
        const Reading reading =
            read({{"metadata", usual_metadata()}, {"hurt", accident.stream}, {"sound", usual_stream(1)}});
        EXPECT_EQ(reading.events.size(), 12 + accident.events);
        EXPECT_EQ(reading.has_errors, accident.severity == error) << reading.messages;
        ASSERT_THAT(reading.problems, testing::Not(IsEmpty()));
        EXPECT_EQ(reading.problems[0].severity, accident.severity) << reading.messages;
        EXPECT_EQ(reading.problems[0].cause, accident.cause) << reading.messages;
        EXPECT_EQ(reading.problems[0].byte, accident.byte) << reading.messages;
        EXPECT_THAT(reading.problems[0].file, testing::EndsWith("/hurt"));
        EXPECT_THAT(reading.messages, HasSubstr(accident.says));
    }
}

TEST(Recovery, ZerosAndOldEventsAreNeverDelivered) {
    const auto numbers_of = [](const std::string& stream, bool is_error) {
        const Reading reading = read({{"metadata", usual_metadata()}, {"s", stream}});
        EXPECT_EQ(reading.has_errors, is_error) << reading.messages;
        return reading.numbers;
    };
    const std::string packet = usual_packet(0, 1);
    EXPECT_THAT(numbers_of(overwritten(packet, UsualPacket::head_bytes + 32, std::string(32, '\0')), true),
                ElementsAre(100, 110));
    EXPECT_THAT(numbers_of(overwritten(packet, UsualPacket::content_size_at, Bytes{}.u64(8 * 256)), false),
                ElementsAre(100, 110, 120, 130));
    const std::string reused = UsualPacket{0, 1, {{100, 1}, {110, 2}, {20, 98}, {30, 99}}};
    EXPECT_THAT(numbers_of(overwritten(reused, UsualPacket::content_size_at, Bytes{}.u64(0)), false),
                ElementsAre(1, 2));
    EXPECT_THAT(numbers_of(overwritten(packet, UsualPacket::content_size_at, Bytes{}.u64(148)), true),
                ElementsAre(100, 110, 120, 130));
}

TEST(Recovery, OldPacketsInPaddingAreNotEvents) {
    UsualPacket last = usual_packet(0, 5);
    last.size = 1024;
    const std::string stream = std::string{usual_packet(0, 4)} + overwritten(last, 512, usual_packet(0, 1));
    EXPECT_EQ(read({{"metadata", usual_metadata()}, {"s", stream}}).events.size(), 8);
    EXPECT_EQ(read({{"metadata", usual_metadata()}, {"s", stream + std::string(100, '\0')}}).events.size(), 8);
}

TEST(Recovery, WrongByteOrderIsNamedAndGivesNoFalseValues) {
    std::string metadata = usual_metadata();
    metadata.replace(metadata.find("byte_order = le"), 15, "byte_order = be");
    const Reading reading = read({{"metadata", metadata}, {"s", usual_stream(0)}});
    EXPECT_THAT(reading.events, IsEmpty());
    EXPECT_THAT(reading.messages, HasSubstr("wrong byte order"));
}

TEST(Recovery, WithoutAMagicNumberPacketsAreFoundByTheirSize) {
    const std::string metadata = tsdl_prelude +
                                 "stream { packet.context := struct { u16 packet_size; u16 content_size; }; }; event { "
                                 "fields := struct { u16 n; }; };";
    const auto packet = [](std::uint64_t n, std::uint64_t size = 64, std::uint64_t content = 48) -> std::string {
        return Bytes{}.u16(size).u16(content).u16(n).u16(0);
    };
    const std::string rest = packet(2) + packet(3) + packet(4);
    for (const std::string& stream : {"boot\n" + packet(1) + rest, packet(1) + "low battery" + rest,
                                      packet(1, 8000) + rest, packet(1, 128) + rest, packet(1, 64, 0) + rest}) {
        const Reading reading = read({{"metadata", metadata}, {"s", stream}});
        EXPECT_THAT(reading.numbers, ElementsAre(1, 2, 3, 4)) << reading.messages;
        EXPECT_EQ(reading.problems.size(), 1) << reading.messages;
    }
}

TEST(Recovery, StreamsWithoutPackets) {
    const std::string metadata =
        tsdl_prelude +
        "stream { event.header := struct { u32 timestamp; u8 id; }; }; event { id = 0; fields := struct { u16 n; }; };";
    const std::string events = Bytes{}.u32(10).u8(0).u16(1).u32(20).u8(0).u16(0);
    const Reading padded = read(
        {{"metadata", metadata}, {"s", events + std::string(700, '\0')}, {"notes.txt", "Taken on the bench board.\n"}});
    EXPECT_THAT(padded.numbers, ElementsAre(1, 0));
    EXPECT_THAT(padded.causes(), ElementsAre(Cause::stray_file, Cause::blank_bytes));

    const Reading cut = read({{"metadata", metadata}, {"s", events.substr(0, 13)}});
    EXPECT_THAT(cut.numbers, ElementsAre(1));
    EXPECT_THAT(cut.messages, HasSubstr("s: byte 7: error: event `` runs past the end of the file"));
}

TEST(Recovery, StraysAreWarningsAndOtherFilesAreDamage) {
    const auto beside = [](const std::string& name, const std::string& content) {
        Reading reading = read({{"metadata", usual_metadata()}, {"s", usual_stream(0)}, {name, content}});
        EXPECT_EQ(reading.events.size(), 12) << name;
        return reading;
    };
    EXPECT_THAT(beside(".DS_Store", from_hex("0 0 0 1 42")).problems, IsEmpty());
    EXPECT_THAT(beside("empty", "").problems, IsEmpty());
    EXPECT_THAT(beside("index/s.idx", "anything").problems, IsEmpty());
    EXPECT_THAT(beside("s.bak", usual_stream(0)).causes(), ElementsAre(Cause::shared_stream_id));
    for (const std::string& content :
         {std::string{"Run 12\r\n"}, std::string{"Запуск двенадцать\n"},
          std::string{"caf\xE9 au lait, s'il vous pla\xEEt\n"}, usual_metadata(), from_hex("7f 45 4c 46 2 1 1 0")}) {
        const Reading reading = beside("other", content);
        EXPECT_THAT(reading.causes(), ElementsAre(Cause::stray_file));
        EXPECT_FALSE(reading.has_errors);
    }
    EXPECT_TRUE(beside("other", std::string(512, '\xA5')).has_errors);
}

TEST(Recovery, AFileThatShrinksIsAnError) {
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"a", usual_stream(0, 2000)}, {"b", usual_stream(1)}}};
    Reader reader{trace.path()};
    reader.next();
    std::filesystem::resize_file(trace / "a", 100'000);
    const Reading reading = read_rest(reader);
    EXPECT_EQ(reading.events.size(), 12 + 100'000 / 256 * 4 + 4 - 1);
    EXPECT_THAT(reading.messages, HasSubstr("a: byte 100096: error: the file has shrunk"));
}

TEST(Recovery, RepeatsAreCounted) {
    std::string stream;
    for (std::uint64_t sequence = 0; sequence < 500; ++sequence)
        stream += overwritten(usual_packet(0, sequence), UsualPacket::head_bytes, "?");
    const Reading reading = read({{"metadata", usual_metadata()}, {"s", stream}});
    ASSERT_EQ(reading.problems.size(), 20);
    EXPECT_EQ(reading.problems.back().repeats, 480);
}

TEST(Recovery, TenThousandStreamsNeedFewDescriptors) {
    Files files{{"metadata", usual_metadata()}};
    for (std::uint32_t rank = 0; rank < 10'000; ++rank)
        files["rank-" + std::to_string(rank)] =
            UsualPacket{rank, 0, {{rank, rank}, {10'000 + rank, 10'000 + rank}}, 0, 0};
    rlimit before{};
    getrlimit(RLIMIT_NOFILE, &before);
    const rlimit low{64, before.rlim_max};
    setrlimit(RLIMIT_NOFILE, &low);
    const Reading reading = read(files);
    setrlimit(RLIMIT_NOFILE, &before);
    EXPECT_EQ(reading.numbers.size(), 20'000);
    EXPECT_TRUE(std::ranges::is_sorted(reading.numbers));
    EXPECT_EQ(reading.messages, "");
}

// Harms one place of a stream, and takes the packets that it touched out of `untouched`.
void harm(std::mt19937_64& random, std::string& stream, std::uint64_t id, std::set<std::int64_t>& untouched) {
    const std::size_t whole = stream.size(), at = random() % whole;
    std::size_t size = std::min<std::size_t>(1 + random() % (random() % 2 == 0 ? 4 : 600), whole - at);
    std::string noise(size, static_cast<char>(random() % 2 == 0 ? 0 : 0xFF));
    if (random() % 4 != 0) std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
    switch (random() % 6) {
        case 0: stream.resize(at), size = whole - at; break;
        case 1: stream.erase(at, size); break;
        case 2: stream.insert(at, noise), size = 1; break;
        case 3: stream[at] = static_cast<char>(stream[at] ^ 1 << random() % 8), size = 1; break;
        default: stream.replace(at, size, noise);
    }
    for (std::size_t packet = at / 256; packet <= (at + size - 1) / 256; ++packet) {
        for (const UsualEvent& event : usual_packet(id, packet).events) untouched.erase(event.n);
    }
}

RC_GTEST_PROP(Recovery, EveryEventOfAnUntouchedPacketIsDelivered, ()) {
    std::mt19937_64 random{*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())};
    const TemporaryFolder trace;
    write_file(trace / "metadata", usual_metadata());
    for (int round = 0; round < 10; ++round) {
        std::set<std::int64_t> untouched;
        for (std::uint64_t id = 0; id < 4; ++id) {
            std::string stream = usual_stream(id, 6);
            for (std::uint64_t packet = 0; packet < 6; ++packet) {
                for (const UsualEvent& event : usual_packet(id, packet).events) untouched.insert(event.n);
            }
            if (id != 0) harm(random, stream, id, untouched);
            write_file(trace / std::to_string(id), stream);
        }
        Reader reader{trace.path()};
        const Reading reading = read_rest(reader);
        for (const std::int64_t n : reading.numbers) untouched.erase(n);
        if (!untouched.empty()) RC_LOG() << reading.messages;
        RC_ASSERT(untouched == std::set<std::int64_t>{});
    }
}

RC_GTEST_PROP(Parts, HoldEachEventOnceWhateverTheDamage, ()) {
    std::mt19937_64 random{*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())};
    Files files{{"metadata", usual_metadata()}};
    std::set<std::int64_t> untouched;
    for (std::uint64_t id = 0; id < 3; ++id) {
        std::string& stream = files[std::to_string(id)] = usual_stream(id, 6);
        if (id != 0) harm(random, stream, id, untouched);
    }
    Selection selection;
    if (random() % 2 == 0) selection = {.begin_ns = random() % 400, .end_ns = 400 + random() % 200};
    const SampleTrace trace{files};
    Reader whole{trace.path()};
    whole.select(selection);
    const std::vector<std::string> events = read_rest(whole).events;

    std::multiset<std::string> gathered;
    for (selection.part.count = static_cast<std::uint32_t>(1 + random() % 30);
         selection.part.index < selection.part.count; ++selection.part.index) {
        Reader part = whole.clone();
        part.select(selection);
        for (const std::string& event : read_rest(part).events) gathered.insert(event);
    }
    RC_ASSERT(gathered == std::multiset<std::string>(events.begin(), events.end()));
}

TEST(Parts, CutWithinAStream) {
    const Files files{{"metadata", usual_metadata()}, {"a", usual_stream(0, 4)}, {"b", usual_stream(1, 2)}};
    EXPECT_THAT(read(files, {.part = {1, 3}}).numbers, testing::ElementsAre(200, 210, 220, 230, 300, 310, 320, 330));
    EXPECT_THROW(read(files, {.part = {3, 3}}), std::invalid_argument);
}

TEST(Discovery, ReportsAFileThatItCannotLookAt) {
    const SampleTrace trace{Files{{"metadata", usual_metadata()}, {"a", usual_stream(0)}}};
    std::filesystem::create_symlink("loop", trace / "loop");
    std::filesystem::create_symlink("nothing", trace / "dangling");
    Reader reader{trace.path()};
    const Reading reading = read_rest(reader);
    EXPECT_EQ(reading.events.size(), 12);
    EXPECT_THAT(reading.causes(), ElementsAre(Cause::unreadable_file));
    EXPECT_THAT(reading.messages, HasSubstr("loop: error: cannot read the file"));
}

TEST(Discovery, ReportsAFolderThatIsTooDeep) {
    std::string deep;
    for (int i = 0; i < 200; ++i) deep += "d/";
    const Reading reading = read({{deep + "metadata", usual_metadata()},
                                  {deep + "a", usual_stream(0)},
                                  {"e/" + deep + "metadata", usual_metadata()}});
    EXPECT_EQ(reading.events.size(), 12);
    EXPECT_THAT(reading.messages, HasSubstr("deeper than the limit of 200 levels"));
}

}  // namespace
}  // namespace weft::test
