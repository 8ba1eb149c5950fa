#include <gmock/gmock.h>

#include <cinttypes>
#include <cmath>
#include <random>

#include "output/files/shards.hpp"
#include "output/lines/jsonl.hpp"
#include "output/lines/numbers.hpp"
#include "output/lines/quote.hpp"
#include "output/lines/text.hpp"
#include "reader/sample_trace.hpp"

namespace weft::test {
namespace {

using namespace output;

template <typename Value>
std::string printed(const char* format, Value value) {
    char text[64];
    return {text, static_cast<std::size_t>(std::snprintf(text, sizeof text, format, value))};
}

template <typename Put>
std::string put_by(const Put& put) {
    char text[96];
    return {text, put(text)};
}

TEST(Numbers, IntegersAreAsPrintfHasThem) {
    std::mt19937_64 random{1};
    std::vector<std::uint64_t> values{0, 1ULL << 63};
    for (std::uint64_t power = 1; power < 1'000'000'000'000'000'001; power *= 10)
        values.insert(values.end(), {power - 1, power, 10 * power, -power});
    for (int i = 0; i < 100'000; ++i) values.push_back(random() >> random() % 64);
    for (const std::uint64_t value : values) {
        ASSERT_EQ(put_by([&](char* out) { return put_decimal(out, value, false); }), printed("%" PRIu64, value));
        ASSERT_EQ(put_by([&](char* out) { return put_decimal(out, value, true); }), printed("%" PRId64, value));
        ASSERT_EQ(put_by([&](char* out) { return put_hexadecimal(out, value); }), printed("%" PRIX64, value));
        ASSERT_EQ(put_by([&](char* out) { return put_nine_digits(out, value % 1'000'000'000); }),
                  printed("%09" PRIu64, value % 1'000'000'000));
    }
}

TEST(Numbers, RealsAreAsPrintfHasThem) {
    std::mt19937_64 random{1};
    std::vector<double> values{0.0, -0.0, 1,        9.999995, 99999.95, 999998.5,     999999.5,
                               1e6, 0.5,  100000.5, 1.015625, HUGE_VAL, -std::nan("")};
    for (int i = 0; i < 50'000; ++i) {
        const double near_tie = (static_cast<double>(random() % 1'000'000) + 0.5) / std::pow(10, random() % 7);
        values.insert(values.end(),
                      {std::bit_cast<double>(random()), near_tie, std::nextafter(near_tie, 0), near_tie * (1 + 2e-12),
                       near_tie * (1 - 2e-12),
                       -std::ldexp(static_cast<double>(random()), -40 - static_cast<int>(random() % 30))});
    }
    for (const double value : values)
        ASSERT_EQ(put_by([&](char* out) { return put_six_digits(out, value); }), printed("%g", value));
}

TEST(Quote, CStringsHaveBabeltracesEscapes) {
    EXPECT_EQ(c_string("it's \"a\\b\"?\t\x1B\x01\x7F caf\xE9, and more than one block"),
              R"("it\'s \"a\\b\"\?\t\e\x01\x7f caf)"
              "\xE9, and more than one block\"");
    EXPECT_EQ(c_string({"cut\0stale", 9}), "\"cut\"");
    EXPECT_EQ(c_string(std::string(10'000, '\1')).size(), 40'002);
}

TEST(Quote, JsonStringsAreValidUtf8) {
    EXPECT_EQ(json_string("\"\\\n\x1B é€😀"), R"("\"\\\n\u001b é€😀")");
    // Latin-1, half a character, a long form, a surrogate, and a value past U+10FFFF.
    EXPECT_EQ(json_string("\xE9 \xE2\x82 \xC0\x80 \xED\xA0\x80 \xF4\x90"),
              "\"\uFFFD \uFFFD \uFFFD\uFFFD \uFFFD\uFFFD\uFFFD \uFFFD\uFFFD\"");
}

template <typename Options>
std::string formatted(const Files& files, std::unique_ptr<Format> (*make)(Buffer&, Options),
                      std::type_identity_t<Options> options) {
    const SampleTrace trace{files};
    Reader reader{trace.path()};
    std::string text;
    Buffer buffer{text};
    write_all(reader, *make(buffer, options));
    buffer.flush();
    return text;
}

Files every_kind_of_field() {
    return {{"metadata",
             tsdl_with_fields(
                 R"(integer { size = 5; signed = true; base = 16; } x; integer { size = 3; signed = true; base = 2; } b;
                                             enum : u8 { B = 1, A = 0 ... 1 } t; enum : u8 { A } u; variant <t> { u8 B[2]; string A; } v;
                                             floating_point { exp_dig = 8; mant_dig = 24; } f[3]; integer { size = 72; } wide; struct { } e;)")},
            {"s", from_hex("5e 1 9 3 4  0 0 80 3f  0 0 c0 ff  0 0 80 ff  0 0 0 0 0 0 0 0 1")}};
}

TEST(Text, SpellsEveryKind) {
    EXPECT_EQ(
        formatted(every_kind_of_field(), make_text_format, {}),
        R"(e: { x = 0xFE, b = 0b010, t = ( { "A", "B" } : container = 1 ), u = ( <unknown> : container = 9 ), v = { [ [0] = 3, [1] = 4 ] }, )"
        "f = [ [0] = 1, [1] = -nan, [2] = -inf ], wide = 18446744073709551616, e = { } }\n");
}

TEST(Text, TimesBeforeTheOriginAndBeyondTheCalendar) {
    const UsualPacket packet{0, 0, {{1}, {2'000'000'003}}};
    const TextOptions options{.names = {"none"}};
    EXPECT_EQ(formatted({{"metadata", usual_metadata("offset_s = -2;")}, {"s", packet}}, make_text_format, options),
              "[-1.999999999] (+?.????????\?) tick: { 0 }, { 0, \"x\" }\n[00:00:00.000000003] (+2.000000002) tick: { 0 "
              "}, { 0, \"x\" }\n");
    EXPECT_THAT(formatted({{"metadata", usual_metadata("offset_s = 1351530929945824323;")}, {"s", packet}},
                          make_text_format, options),
                testing::HasSubstr("[1351530929945824325.000000003] (+2.000000002)"));
}

TEST(Text, NamesCannotDriveATerminal) {
    const Files files{
        {"metadata",
         tsdl_prelude + R"(env { hostname = "\033[2J"; }; event { name = "a\nb"; fields := struct { u8 n; }; };)"},
        {"s", "\1"}};
    EXPECT_EQ(formatted(files, make_text_format, {.for_terminal = true}), "\\x1b[2J a\\x0ab: { n = 1 }\n");
}

TEST(Jsonl, SpellsEveryKind) {
    const std::string start = R"({"ns":null,"name":"e","stream":0,"file":"s","context":{},"fields":{"x":-2,"b":2,)";
    const std::string end = R"("u":9,"v":[3,4],"f":[1.0,"NaN","-Infinity"],"wide":18446744073709551616,"e":{}}})"
                            "\n";
    EXPECT_EQ(formatted(every_kind_of_field(), make_jsonl_format, JsonlOptions{.labels = false}),
              start + R"("t":1,)" + end);
    EXPECT_EQ(formatted(every_kind_of_field(), make_jsonl_format, JsonlOptions{.labels = true}),
              start + R"("t":["A","B"],)" + end);
}

TEST(Jsonl, ContextsJoinWithoutLosingAName) {
    const Files files{
        {"run/metadata",
         tsdl_prelude +
             R"(stream { packet.context := struct { u64 timestamp_begin; u8 cpu; }; event.context := struct { u8 cpu; u8 tid; }; };
                                                         event { name = "q\"";  context := struct { u8 tid; }; };)"},
        {"run/a", Bytes{}.u64(~0ULL).u8(1).u8(2).u8(3).u8(4)},
        {"run/b\xFF", Bytes{}.u64(7).u8(5).u8(6).u8(7).u8(8)}};
    EXPECT_EQ(
        formatted(files, make_jsonl_format, JsonlOptions{.labels = false}),
        R"({"ns":7,"name":"q\"","stream":1,"file":"run/b)"
        "\uFFFD"
        R"(","context":{"cpu":5,"common.cpu":6,"tid":7,"specific.tid":8},"fields":{}})"
        "\n"
        R"({"ns":18446744073709551615,"name":"q\"","stream":0,"file":"run/a","context":{"cpu":1,"common.cpu":2,"tid":3,"specific.tid":4},"fields":{}})"
        "\n");
}

TEST(Shards, OfAnotherClockOffsetHaveAnotherSource) {
    const SampleTrace trace{Files{{"metadata", usual_metadata()}, {"a", usual_stream(0)}}};
    const auto source = [&](std::int64_t offset_ns) {
        return output::shard_source(Reader{trace.path(), {.clock_offset_ns = offset_ns}}, false);
    };
    EXPECT_EQ(source(5), source(5));
    EXPECT_NE(source(5), source(0));
}

}  // namespace
}  // namespace weft::test
