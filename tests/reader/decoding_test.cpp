// Fields and times: from bytes to values.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "reader/parallel/executor.hpp"
#include "reader/plain_decoder.hpp"
#include "reader/random_metadata.hpp"
#include "reader/sample_trace.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Case {
    std::string members, data, expected;
};

void expect_decodings(std::string (*metadata)(const std::string&), std::initializer_list<Case> cases) {
    for (const auto& [members, data, expected] : cases) {
        const Reading reading = read({{"metadata", metadata(members)}, {"stream", from_hex(data)}});
        EXPECT_THAT(reading.events, ElementsAre("e" + expected)) << members;
        EXPECT_EQ(reading.messages, "") << members;
    }
}

TEST(Decoding, TsdlFields) {
    expect_decodings(
        [](const std::string& members) { return tsdl_with_fields(members); },
        {
            {"integer { size = 3; } a; integer { size = 9; } b; integer { size = 4; } c;", "b5 6c", "{a=5,b=406,c=6}"},
            {"integer { size = 3; byte_order = be; } a; integer { size = 9; byte_order = be; } b; integer { size = 4; "
             "byte_order = network; } c;",
             "b5 6c", "{a=5,b=342,c=12}"},
            {"integer { size = 4; } a; integer { size = 64; align = 1; signed = 1; } b; integer { size = 4; signed = "
             "1; } c;",
             "e1 ff ff ff ff ff ff ff 8f", "{a=1,b=-2,c=-8}"},
            {"integer { size = 72; } a; integer { size = 72; signed = true; byte_order = be; } b;",
             "0 0 0 0 0 0 0 0 1 ff 0 0 0 0 0 0 0 0", "{a=18446744073709551616,b=-18446744073709551616}"},
            {"u8 a; integer { size = 16; align = 32; } b;", "01 ee ee ee 02 00", "{a=1,b=2}"},
            {"typealias integer { size = 16; align = 16; } := short; short a:12; short b:5, c:11;", "ff ef 01 80",
             "{a=4095,b=1,c=1024}"},
            {"floating_point { exp_dig = 8; mant_dig = 24; } f; floating_point { exp_dig = 5; mant_dig = 11; } h;",
             "0 0 c0 bf 0 3e", "{f=-1.5,h=1.5}"},
            {"floating_point { exp_dig = 15; mant_dig = 113; byte_order = be; } q;",
             "c0 0 40 0 0 0 0 0 0 0 0 0 0 0 0 0", "{q=-2.5}"},
            {"letter a[4]; u8 n; letter b[n]; string c;", "68 69 00 78 01 79 00", R"({a="hi",n=1,b="y",c=""})"},
            {"u8 a[2][3];", "1 2 3 4 5 6", "{a=[[1,2,3],[4,5,6]]}"},
            {"u8 _n; u8 __a[_n]; u8 b; u8 _b;", "1 2 3 4", "{n=1,_a=[2],b=3,_b=4}"},
            {"u8 n; struct { u8 m; string s[m]; u8 t[n]; } a[n];", "2 1 61 0 7 8 0 9 a",
             R"({n=2,a=[{m=1,s=["a"],t=[7,8]},{m=0,s=[],t=[9,10]}]})"},
            {"struct { u8 n; } h; u8 a[h.n]; u8 b[event.fields.h.n];", "1 2 3", "{h={n=1},a=[2],b=[3]}"},
            {"u8 n; typedef u8 row[n]; struct { u8 n; row r; } s;", "1 5 9", "{n=1,s={n=5,r=[9]}}"},
            {"u8 n; integer { size = 8; align = 32; } a[n]; u8 z;", "0 ee ee ee 7", "{n=0,a=[],z=7}"},
            {"enum : i8 { a = -3 ... -1, b } t; variant <t> { u16 a; string b; } v[2];", "fe 1 0 2 0",
             "{t=-2,v=[<1>,<2>]}"},
            {"variant v { u8 a; u16 b; }; enum : u8 { a, b } t; variant v <t> x;", "1 0 1", "{t=1,x=<256>}"},
            {"u8 n; struct { } a[n];", "2", "{n=2,a=[{},{}]}"},
        });
}

TEST(Decoding, Ctf2Fields) {
    expect_decodings(
        [](const std::string& members) { return ctf2_with_fields('[' + members + ']'); },
        {
            {R"({"name":"a","field-class":{"type":"variable-length-unsigned-integer"}},{"name":"b","field-class":{"type":"variable-length-signed-integer"}})",
             "85 80 80 00 d4 7d", "{a=5,b=-300}"},
            {R"({"name":"a","field-class":{"type":"variable-length-signed-integer"}})", "80 80 80 80 80 80 80 80 80 7f",
             "{a=-9223372036854775808}"},
            {R"({"name":"a","field-class":{"type":"fixed-length-unsigned-integer","length":16,"byte-order":"little-endian","bit-order":"last-to-first"}})",
             "01 00", "{a=32768}"},
            {R"({"name":"s","field-class":{"type":"null-terminated-string","encoding":"utf-16be"}})",
             "00 e9 d8 3d de 00 d8 00 00 00", "{s=\"é😀\uFFFD\"}"},
            {R"({"name":"s","field-class":{"type":"static-length-string","length":12,"encoding":"utf-32le"}})",
             "41 0 0 0 0 0 0 0 42 0 0 0", R"({s="A"})"},
            {R"({"name":"_n","field-class":"u8"},{"name":"b","field-class":{"type":"dynamic-length-blob","length-field-location":{"path":["_n"]}}})",
             "2 ab cd", "{_n=2,b=#abcd}"},
            {R"({"name":"on","field-class":{"type":"fixed-length-boolean","length":8,"byte-order":"big-endian"}},)"
             R"({"name":"o","field-class":{"type":"optional","selector-field-location":{"path":["on"]},"field-class":"u8"}})",
             "40 7", "{on=64,o=<7>}"},
            {R"({"name":"t","field-class":"u8"},{"name":"v","field-class":{"type":"variant","selector-field-location":{"path":["t"]},"options":[)"
             R"({"selector-field-ranges":[[0,0]],"field-class":"u8"},{"selector-field-ranges":[[1,9]],"field-class":{"type":"variable-length-unsigned-integer"}}]}},)"
             R"({"name":"a","field-class":{"type":"dynamic-length-array","length-field-location":{"path":["v"]},"element-field-class":"u8"}})",
             "3 82 00 8 9", "{t=3,v=<2>,a=[8,9]}"},
        });
}

TEST(Decoding, LengthsFromEveryEarlierScope) {
    const std::string metadata = tsdl_types + R"(
        trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u8 a; }; };
        env { e = 1; };
        stream { packet.context := struct { u8 b; }; event.header := struct { u8 c; }; event.context := struct { u8 d; }; };
        event { name = e; context := struct { u8 f; }; fields := struct {
            u8 a[trace.packet.header.a]; u8 b[stream.packet.context.b]; u8 c[stream.event.header.c];
            u8 d[stream.event.context.d]; u8 e[env.e]; u8 f[event.context.f]; }; };)";
    // Two streams, so that each header is read before the other stream's event is.
    const Reading reading =
        read({{"metadata", metadata}, {"s0", from_hex("1 0 2 0 1  a b c d e")}, {"s1", from_hex("0 1 0 1 0  a b c")}});
    EXPECT_THAT(reading.events,
                ElementsAre("e{a=[10],b=[],c=[11,12],d=[],e=[13],f=[14]}", "e{a=[],b=[10],c=[],d=[11],e=[12],f=[]}"));
}

TEST(Decoding, NarrowTimestampsWrapWithinAndBetweenPackets) {
    const std::string metadata =
        tsdl_prelude +
        R"(stream { packet.context := struct { u8 timestamp_begin; u8 packet_size; }; event.header := struct { u8 timestamp; }; };
                                                   event { name = e; };)";
    const Reading reading = read({{"metadata", metadata}, {"s", from_hex("f0 30 f0 f5 03 03  02 18 04")}});
    EXPECT_THAT(reading.times, ElementsAre(240, 245, 259, 259, 516));
    EXPECT_EQ(reading.messages, "");
}

TEST(Decoding, CompactAndExtendedHeaders) {
    const std::string metadata = tsdl_prelude + R"(
        stream { event.header := struct {
            enum : integer { size = 5; } { compact = 0 ... 30, extended = 31 } id;
            variant <id> { struct { integer { size = 27; } timestamp; } compact; struct { u32 id; u64 timestamp; } extended; } v;
        } align(8); };
        event { name = low; id = 3; }; event { name = escape; id = 31; }; event { name = far; id = 4000000000; };)";
    const Reading reading = read({{"metadata", metadata},
                                  {"s", Bytes{}
                                            .u32(3 | 100 << 5)
                                            .u8(31)
                                            .u32(31)
                                            .u64(1 << 27 | 200)
                                            .u32(3 | 50 << 5)
                                            .u8(31)
                                            .u32(4000000000)
                                            .u64(1ULL << 40)}});
    EXPECT_THAT(reading.events, ElementsAre("low{}", "escape{}", "low{}", "far{}"));
    EXPECT_THAT(reading.times, ElementsAre(100, 1 << 27 | 200, 2 << 27 | 50, 1LL << 40));
}

TEST(Decoding, TimesAreExact) {
    const auto time_of = [](const std::string& clock, std::uint64_t cycles) {
        return read({{"metadata", usual_metadata(clock)}, {"s", UsualPacket{.events = {{cycles}}}}}).times.at(0);
    };
    EXPECT_EQ(time_of("freq = 1000000000; offset_s = 1700000000; offset = 3000000005;", 7), 1'700'000'003'000'000'012);
    EXPECT_EQ(time_of("freq = 3293918985; offset_s = 1641468933; offset = 670816444;", 98765432109876543),
              1'671'453'104'811'892'024);
    EXPECT_EQ(time_of("freq = 1000000000000; offset_s = 1700000000; offset = 999;", 18446744073709551001U),
              1'718'446'744'073'709'552);
    EXPECT_EQ(time_of("freq = 32768; offset_s = -1; offset = -1;", 0), -1'000'030'518);
}

TEST(Decoding, EventsLargerThanTheWindowAndPacketsLargerThanEvents) {
    UsualPacket packet;
    for (std::uint32_t n = 0; n < 3000; ++n)
        packet.events.push_back({n, n, 0, std::string(n % 1000 == 500 ? 300'000 : n % 97, 'a')});
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"s", packet}}};
    std::size_t count = 0;
    for (Reader reader{trace.path()}; const EventView& event : reader) {
        EXPECT_EQ(event["text"].as<std::string_view>(), packet.events.at(count++).text);
        EXPECT_EQ(event["cpu_id"].as<int>(), 0);
    }
    EXPECT_EQ(count, packet.events.size());
}

TEST(Decoding, CountsPastTheLimitsAreRefused) {
    for (const auto& [members, data, expected] : std::initializer_list<Case>{
             {"u32 n; u64 a[n];", "ff ff ff ff 1", "the length of `a` is 4294967295"},
             {"u64 n; string a[n];", "ff ff ff ff ff ff ff ff 1", "the length of `a` is 18446744073709551615"},
             {"u32 n; struct { } a[n];", "ff ff ff 7f", "over the limit of elements"},
             {"u8 n; struct { } a[60000][60000];", "1", "over the limit of elements"},
         }) {
        const Reading reading = read({{"metadata", tsdl_with_fields(members)}, {"stream", from_hex(data)}});
        EXPECT_TRUE(reading.has_errors);
        EXPECT_THAT(reading.messages, HasSubstr(expected));
    }
}

TEST(Decoding, AgreesWithThePlainDecoder) {
    std::size_t compared = 0;
    EXPECT_TRUE(rc::check([&] {
        std::mt19937_64 random{*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())};
        for (int round = 0; round < 4; ++round) {
            const std::string data = random_data(random, 1500);
            const SampleTrace trace{{{"metadata", random_metadata(random)}, {"stream", data}}};
            Reader reader{trace.path()};
            RC_ASSERT(reader.event_class_count() == 4U);
            RC_ASSERT(compare_decoders(reader, data, compared).empty());
        }
    }));
    EXPECT_GT(compared, 5000);
}

TEST(FieldView, ConvertsOnlyWhatFits) {
    const SampleTrace trace{
        {{"metadata",
          tsdl_with_fields("i8 low; u64 high; string s; struct { enum : u8 { B = 1, A = 0 ... 5 } t; } in; u8 a[2];")},
         {"s", Bytes{}.u8(-5).u64(~0ULL).text("hi").u8(1).u8(8).u8(9)}}};
    Reader reader{trace.path()};
    const EventView& event = *reader.next();
    EXPECT_EQ(event["low"].as<int>(), -5);
    EXPECT_EQ(event["low"].as<double>(), -5.0);
    EXPECT_EQ(event["high"].as<std::uint64_t>(), ~0ULL);
    EXPECT_EQ(event["a"][1].as<int>(), 9);
    EXPECT_EQ(event["in"]["t"].as<int>(), 1);
    EXPECT_THAT(event["in.t"].labels(), ElementsAre("B", "A"));
    EXPECT_EQ(event.ns(), std::nullopt);
    EXPECT_EQ(event.common_context().size(), 0);
    EXPECT_THROW(event["low"].as<unsigned>(), std::out_of_range);
    EXPECT_THROW(event["high"].as<std::int64_t>(), std::out_of_range);
    EXPECT_THROW(event["s"].as<int>(), std::invalid_argument);
    EXPECT_THROW(event["low"].as<std::string>(), std::invalid_argument);
    EXPECT_THROW(event["a"][2], std::out_of_range);
    EXPECT_THROW(event["missing"], std::out_of_range);
}

TEST(FieldHandle, FindsTheFieldInEachClassThatHasIt) {
    const SampleTrace trace{
        {{"metadata",
          tsdl_prelude + R"(stream { packet.context := struct { u8 cpu; }; event.header := struct { u8 id; }; };
                                  event { id = 0; fields := struct { u8 peer; }; }; event { id = 1; fields := struct { string s; u16 peer; }; }; event { id = 2; };)"},
         {"s", Bytes{}.u8(7).u8(0).u8(1).u8(1).text("abc").u16(300).u8(2)}}};
    Reader reader{trace.path()};
    const FieldHandle peer = reader.field("peer"), cpu = reader.field("cpu");
    std::vector<int> peers;
    for (const EventView& event : reader) {
        const std::optional<FieldView> field = event.find(peer);
        peers.push_back(field ? field->as<int>() : -1);
        EXPECT_EQ(event.find(cpu).value().as<int>(), 7);
    }
    EXPECT_THAT(peers, ElementsAre(1, 300, -1));
    EXPECT_THAT([&] { reader.field("per"); },
                testing::ThrowsMessage<std::out_of_range>(HasSubstr("did you mean `peer`?")));
}

// The data is longer than a window, and its last event is usually cut.
RC_GTEST_PROP(Cursor, SkimmingMeetsTheSameEventsAndProblems, ()) {
    std::mt19937_64 random{*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>())};
    const auto integer = [&](const char* name) {
        const bool is_odd = random() % 8 == 0;
        return fmt::format("integer {{ size = {}; align = {}; }} {};", is_odd ? 1 + random() % 64 : 8 << random() % 4,
                           is_odd ? 1 << random() % 6 : 8, name);
    };
    std::string metadata = tsdl_prelude + fmt::format(R"(stream {{ event.header := struct {{
        integer {{ size = 2; align = 1; }} id; integer {{ size = {}; align = 1; }} timestamp; }} align({}); }};)",
                                                      14 + random() % 2 * 9, random() % 2 == 0 ? 8 : 1 << random() % 5);
    for (int id = 0; id < 4; ++id) {
        const std::string first = integer("a"), second = random() % 8 == 0 ? "string b;" : integer("b");
        metadata += fmt::format("event {{ id = {}; fields := struct {{ {} {} }}; }};", id, first, second);
    }
    const SampleTrace trace{Files{{"metadata", metadata}, {"s", random_data(random, 70'000 + random() % 64)}}};
    const auto walk = [&](bool skims) {
        const Reader reader{trace.path()};
        std::vector<std::pair<std::size_t, std::uint64_t>> events;
        const auto note = [&](std::size_t type, std::uint64_t cycles) { events.emplace_back(type, cycles); };
        reader::Piece whole{&catalog_of(reader).lanes.at(0)};
        reader::read_piece(pass_of(reader), whole, pass_of(reader).problems(),
                           [&](const EventView& event, reader::Cursor& cursor) {
                               note(event.class_index(), event.cycles());
                               if (skims) cursor.skim(note);
                           });
        std::string messages;
        for (const Problem& problem : reader.problems()) messages += to_string(problem);
        return std::pair{events, messages};
    };
    const auto plain = walk(false);
    RC_ASSERT(plain.first.size() > 1000U);
    RC_ASSERT(walk(true) == plain);
}

}  // namespace
}  // namespace weft::test
