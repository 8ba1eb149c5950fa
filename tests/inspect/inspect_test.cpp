#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "inspect/check.hpp"
#include "inspect/explain.hpp"
#include "inspect/info.hpp"
#include "reader/sample_trace.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

inspect::Verdict check(const Files& files, bool strict = false) {
    const SampleTrace trace{files};
    Reader reader{trace.path()};
    inspect::Verdict verdict = inspect::check(reader, strict);
    verdict.report += read_rest(reader).messages;
    return verdict;
}

TEST(Check, ACleanTraceHasNothingToReport) {
    const inspect::Verdict verdict =
        check({{"metadata", usual_metadata()}, {"a", usual_stream(0)}, {"b", usual_stream(1)}}, true);
    EXPECT_TRUE(verdict.passed);
    EXPECT_EQ(verdict.report,
              "Portability: no findings for Trace Compass or Babeltrace.\nRead 24 events in 2 streams of 1 trace: no "
              "problems.\n");
}

TEST(Check, CountsOnlyTheStreamsThatItReads) {
    const SampleTrace trace{Files{{"metadata", usual_metadata()}, {"a", usual_stream(0)}, {"b", usual_stream(1)}}};
    Reader reader{trace.path()};
    reader.select({.stream_files = {"b"}});
    EXPECT_THAT(inspect::check(reader, false).report, HasSubstr("Read 12 events in 1 stream of"));
}

TEST(Check, StrictRefusesViolationsButNotWarnings) {
    const Files bent{{"metadata", usual_metadata()}, {"s", usual_stream(0) + std::string(99, '\0')}};
    EXPECT_TRUE(check(bent).passed);
    EXPECT_FALSE(check(bent, true).passed);
    EXPECT_TRUE(check({{"metadata", usual_metadata()}, {"s", UsualPacket{0, 0, {{1}}, 5}}}, true).passed);
}

TEST(Check, NoticesAnEpochCountedTwice) {
    const UsualPacket packet{0, 0, {{1'700'000'000'000'000'000}}};
    EXPECT_THAT(
        check({{"metadata", usual_metadata("freq = 1000000000; offset_s = 1700000000;")}, {"s", packet}}).report,
        HasSubstr("puts events at 2077-09-27"));
    EXPECT_THAT(check({{"metadata", usual_metadata()}, {"s", packet}}).report, HasSubstr("no problems"));
}

TEST(Check, SaysWhatOtherReadersWouldDo) {
    const std::string usual = usual_metadata(), twin = "event.header := struct { u8 id; }; }; event { name = e; ";
    const std::string with_empty_packet =
        std::string{usual_packet(0, 0)} + std::string{UsualPacket{0, 1}} + std::string{usual_packet(0, 2)};
    for (const auto& [files, expected] : std::initializer_list<std::pair<Files, std::string>>{
             {{{"metadata", usual}, {"s", with_empty_packet}},
              "Trace Compass: silently drops the rest of a stream after an empty packet"},
             {{{"metadata", usual}, {"s", UsualPacket{0, 0, {{1, 1, 0, "é"}}}}},
              "as Latin-1; a sequence of UTF-8 characters is right everywhere (event `tick`)"},
             {{{"metadata", usual}, {"README", "hello\n"}}, "Babeltrace: refuses a trace with a visible file"},
             {{{"metadata", usual}, {"s", usual_stream(0)}, {"index/s.idx", std::string(16 + 72, '\0')}},
              "an index file does not match"},
             {{{"metadata", usual_metadata("")}}, "Babeltrace 2.0: crashes on a clock without `freq`"},
             {{{"metadata", usual_metadata("offset_s = 1700000000; freq = 1000;")}},
              "when `freq` comes after `offset_s`"},
             {{{"metadata", tsdl_prelude + "stream { event.header := struct { u64 timestamp; }; };"}},
              "Babeltrace 2.1: aborts on a stream that has a clock but no `timestamp_begin`"},
             {{{"metadata", tsdl_with_fields("integer { size = 24; } a;")}},
              "Babeltrace 1.5: aborts on a byte-aligned integer of an odd width; give it `align = 1` (`a` in event "
              "`e`)"},
             {{{"metadata", tsdl_with_fields("u8 n; u8 a[event.fields.n];")}},
              "Trace Compass: refuses a sequence whose length is a dotted path"},
             {{{"metadata", ctf2_with_fields("[]")}}, "Babeltrace 1.5 and 2.0: cannot read CTF 2"},
             {{{"metadata", tsdl_prelude + "stream { id = 0; " + twin + "stream_id = 0; }; stream { id = 1; " + twin +
                                "stream_id = 1; };"}},
              "declare identical stream classes once"},
         }) {
        EXPECT_THAT(check(files).report, HasSubstr(expected));
    }
}

TEST(Info, CountsTheSelectedEvents) {
    const SampleTrace trace{{{"metadata", usual_metadata("offset_s = 1700000000;", "site = \"lab\\033\";")},
                             {"a", usual_stream(0)},
                             {"b", usual_stream(7, 1)}}};
    Reader reader{trace.path()};
    reader.select({.events = {"tock"}});
    const inspect::Census census = inspect::take_census(reader);

    const std::string text = inspect::info_text(reader, census, false, true);
    EXPECT_THAT(text, HasSubstr("Holds        8 events in 2 streams, 1.0 KiB\n"));
    EXPECT_THAT(text, HasSubstr("First event  2023-11-14 22:13:20.000000010"));
    EXPECT_THAT(text, HasSubstr("site = lab\\x1b\n"));
    EXPECT_THAT(text, HasSubstr("tock    1      8  { n: u32, text: string }\n"));

    const auto json = nlohmann::json::parse(inspect::info_json(reader, census));
    EXPECT_EQ(json["events"], 8);
    EXPECT_EQ(json["last_ns"], 1'700'000'000'000'000'230);
    EXPECT_EQ(json["traces"][0]["streams"][1]["id"], 7);
    EXPECT_EQ(json["traces"][0]["streams"][1]["events"], 2);
    EXPECT_EQ(json["traces"][0]["event_classes"][0]["fields"][1]["name"], "text");
}

std::string explain(const Files& files, const std::string& place) {
    const SampleTrace trace{files};
    Reader reader{trace.path()};
    return inspect::explain(reader, place);
}

TEST(Explain, LabelsTheBytesAroundAPlace) {
    const Files files{{"run/metadata", usual_metadata()}, {"run/s", usual_stream(0)}};
    for (const char* place : {"run/s:367", "s:0x16F", "s: byte 367:"}) {
        const std::string text = explain(files, place);
        EXPECT_THAT(text, HasSubstr("event `tock`, at 0.000000110 s\n")) << place;
        EXPECT_THAT(text, HasSubstr(">        366  6e 00 00 00                 fields.n = 110\n")) << place;
        EXPECT_THAT(text, HasSubstr("(padding)")) << place;
    }
    for (const char* place : {"s", "s:", "s:768", "t:0"})
        EXPECT_THROW(explain(files, place), std::invalid_argument) << place;
}

TEST(Explain, ShowsHowFarABadRecordGot) {
    const std::string bad_id =
        explain({{"metadata", usual_metadata()}, {"s", overwritten(usual_stream(0), 100, "9")}}, "s:100");
    EXPECT_THAT(bad_id, HasSubstr("header.id = 57\n"));
    EXPECT_THAT(bad_id, HasSubstr("^ event id 57 is not in the metadata\n"));

    const std::string too_long =
        explain({{"metadata", tsdl_with_fields("integer { size = 3; } a; u8 n; string s[n]; u8 z;")},
                 {"s", from_hex("5 9 41 0 1")}},
                "s:2");
    EXPECT_THAT(too_long, HasSubstr("fields.a = 5  [3 bits from bit 0]\n"));
    EXPECT_THAT(too_long, HasSubstr("the length of `s` is 9\n"));

    const std::string foreign =
        explain({{"metadata", usual_metadata()}, {"s", "hello, world\n" + usual_stream(0)}}, "s:3");
    EXPECT_THAT(foreign, HasSubstr("packet.header.magic = 0x6C6C6568\n"));
    EXPECT_THAT(foreign, HasSubstr("(no packet)  o, world\n"));
}

}  // namespace
}  // namespace weft::test
