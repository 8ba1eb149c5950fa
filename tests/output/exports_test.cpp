// `weft convert` to tables, Perfetto and plugins, and how its output comes to be on disk.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <regex>
#include <set>

#include "reader/scripted_trace.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Words = std::vector<std::string>;

const std::string probe = WEFT_BINARY_DIR "/lib/probe_plugin.so";

std::set<std::string> listing(const fs::path& folder) {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator{folder})
        names.insert(entry.path().lexically_relative(folder));
    std::erase_if(names, [](const std::string& name) { return name.ends_with(".weft-output"); });
    return names;
}

struct Export : testing::Test {
    Outcome convert(const Files& files, const std::string& format, const Words& options = {}) const {
        const SampleTrace trace{files};
        Words command{weft_command, "convert", "--to", format, "--output", out, trace.path()};
        command.insert(command.end(), options.begin(), options.end());
        return run(command);
    }
    std::string query(const std::string& sql) const {
        const Outcome outcome = run({"duckdb", "-list", "-noheader", "-nullvalue", "NULL", "-c",
                                     "set file_search_path='" + out.string() + "';" + sql});
        return outcome.out + outcome.err;
    }

    TemporaryFolder parent;
    fs::path out = parent / "out";
};

Files every_kind() {
    const std::string text = R"("type":"null-terminated-string")";
    const auto integer = [](const char* sign, int bits) {
        return fmt::format(R"({{"type":"fixed-length-{}-integer","length":{},"byte-order":"little-endian")", sign,
                           bits);
    };
    return {{"metadata", ctf2_with_fields(fmt::format(
                             R"([{{"name":"big","field-class":{0}}}}},{{"name":"low","field-class":{1}}}}},
        {{"name":"real","field-class":{{"type":"fixed-length-floating-point-number","length":64,"byte-order":"little-endian"}}}},
        {{"name":"on","field-class":{{"type":"fixed-length-boolean","length":8,"byte-order":"little-endian"}}}},
        {{"name":"state","field-class":{2},"mappings":{{"busy":[[1,1]]}}}}}},
        {{"name":"text","field-class":{{{3}}}}},
        {{"name":"blob","field-class":{{"type":"static-length-blob","length":2}}}},
        {{"name":"points","field-class":{{"type":"dynamic-length-array","length-field-location":{{"path":["state"]}},
            "element-field-class":{{"type":"structure","member-classes":[{{"name":"x","field-class":"u8"}}]}}}}}},
        {{"name":"maybe","field-class":{{"type":"optional","selector-field-location":{{"path":["on"]}},
            "field-class":{{"type":"structure","member-classes":[{{"name":"s","field-class":{{{3}}}}}]}}}}}},
        {{"name":"either","field-class":{{"type":"variant","selector-field-location":{{"path":["state"]}},"options":[
            {{"selector-field-ranges":[[0,0]],"field-class":{{{3}}}}},{{"selector-field-ranges":[[1,1]],"field-class":"u8"}}]}}}}])",
                             integer("unsigned", 64), integer("signed", 64), integer("unsigned", 8), text))},
            {"s", Bytes{}
                      .u64(~0ULL)
                      .u64(1ULL << 63)
                      .u64(0x3FB999999999999A)
                      .u8(1)
                      .u8(1)
                      .text("a,\"b\"\xE9")
                      .u16(0x4241)
                      .u8(7)
                      .text("in")
                      .u8(9)
                      .u64(0)
                      .u64(-1)
                      .u64(0xFFF0000000000000)
                      .u8(0)
                      .u8(0)
                      .text("")
                      .u16(0x4443)
                      .text("x")}};
}

TEST_F(Export, CsvSpellsEveryKind) {
    ASSERT_EQ(convert(every_kind(), "csv").status, 0);
    EXPECT_EQ(read_file(out / "e.csv"),
              "ns,stream,file,big,low,real,on,state,text,blob,points,maybe,either\n"
              ",0,\"s\",18446744073709551615,-9223372036854775808,0.1,true,1,\"a,\"\"b\"\"\uFFFD\",\"[65,66]\",\"[{"
              "\"\"x\"\":7}]\",\"{\"\"s\"\":\"\"in\"\"}\",\"9\"\n"
              ",0,\"s\",0,-1,-Infinity,false,0,\"\",\"[67,68]\",\"[]\",,\"\"\"x\"\"\"\n");
}

TEST_F(Export, ParquetIsTyped) {
    WEFT_NEEDS_PROGRAM("duckdb");
    ASSERT_EQ(convert(every_kind(), "parquet", {"--labels"}).err, "");
    EXPECT_EQ(query("select string_agg(column_type, ' ') from (describe 'e.parquet')"),
              "BIGINT UBIGINT VARCHAR UBIGINT BIGINT DOUBLE BOOLEAN VARCHAR VARCHAR BLOB STRUCT(x UTINYINT)[] STRUCT(s "
              "VARCHAR) VARCHAR\n");
    EXPECT_EQ(
        query("from 'e.parquet'"),
        "NULL|0|s|18446744073709551615|-9223372036854775808|0.1|true|busy|a,\"b\"\uFFFD|AB|[{'x': 7}]|{'s': in}|9\n"
        "NULL|0|s|0|-1|-inf|false|0||CD|[]|NULL|\"x\"\n");
}

TEST_F(Export, ClassesOfOneNameShareATableAndClashingNamesGetAPrefix) {
    WEFT_NEEDS_PROGRAM("duckdb");
    Files files = scripted_trace(
        {{0, 1, "e", {{"n", -1}, {"file", "f"}, {"tid", 1}, {"context.tid", 2}}}, {0, 2, "e", {{"file", 3}}}}, false,
        "", "p/");
    files["q/metadata"] = tsdl_with_fields("u64 n;");
    files["q/s"] = Bytes{}.u64(~0ULL);
    for (const std::string format : {"csv", "parquet"}) {
        out = parent / format;
        ASSERT_EQ(convert(files, format).status, 0);
        const std::string table = format == "csv" ? "read_csv('e.csv', all_varchar=true)" : "'e.parquet'";
        EXPECT_EQ(query("select string_agg(column_name, ' ') from (describe from " + table + ")"),
                  "ns stream file cpu_id context.tid n fields.file fields.tid\n");
        EXPECT_EQ(query("from " + table),
                  "NULL|0|q/s|NULL|NULL|18446744073709551615|NULL|NULL\n1|0|p/cpu-0|0|2|-1|\"f\"|1\n2|0|p/"
                  "cpu-0|0|NULL|NULL|3|NULL\n");
    }
}

TEST_F(Export, ManyRowsOfManyTablesNeedFewDescriptors) {
    WEFT_NEEDS_PROGRAM("duckdb");
    std::vector<ScriptedEvent> events;
    for (std::uint64_t n = 0; n < 2000; ++n)
        events.push_back({0,
                          n,
                          fmt::format("e{}", n % 2 == 0 ? 0 : n % 200),
                          {{"text", std::string(n % 2 == 0 ? 20'000 : 1, 'x')}}});
    const SampleTrace trace{scripted_trace(events)};
    for (const std::string format : {"csv", "parquet"}) {
        out = parent / format;
        ASSERT_EQ(run({"sh", "-c", R"(ulimit -n 48; exec "$@")", "sh", weft_command, "convert", "--to", format, "-w",
                       out, trace.path()})
                      .err,
                  "");
        EXPECT_EQ(
            query(fmt::format("select count(*), sum(ns), sum(length(text)) from '{}/*.{}'", out.string(), format)),
            "2000|1999000|20001000\n");
    }
}

TEST_F(Export, TextThatASpreadsheetWouldRunStaysText) {
    std::vector<ScriptedEvent> events;
    for (const char* text : {"=1+1", "+1", "-A1", "@SUM(A1)", "\t=1", " =1", "'=1", "a=1", "'a"})
        events.push_back({0, 0, "e", {{"text", text}, {"n", -1}}});
    ASSERT_EQ(convert(scripted_trace(events), "csv").status, 0);
    EXPECT_EQ(std::regex_replace(read_file(out / "e.csv"), std::regex{"0,0,\"cpu-0\",0,\"(.*)\",-1\n"}, "$1|"),
              "ns,stream,file,cpu_id,text,n\n'=1+1|'+1|'-A1|'@SUM(A1)|'\t=1|' =1|''=1|a=1|'a|");
    ASSERT_EQ(convert({{"metadata", ctf2_with_fields(R"([{"name":"=A1","field-class":"u8"}])")}, {"=B1", "x"}}, "csv",
                      {"--force"})
                  .status,
              0);
    EXPECT_EQ(read_file(out / "e.csv"), "ns,stream,file,\"'=A1\"\n,0,\"'=B1\",120\n");
}

TEST_F(Export, AnEventsNameStaysInTheFolder) {
    std::vector<ScriptedEvent> events;
    for (const std::string name : {"../up", "/abs", "a/b", "a%2Fb", "..", "", "-rf", "app:é\n", "\xE9"})
        events.push_back({0, 0, name});
    ASSERT_EQ(convert(scripted_trace(events), "csv").status, 0);
    EXPECT_THAT(listing(parent.path()),
                ElementsAre("out", "out/%.csv", "out/%2Drf.csv", "out/%2E.%2Fup.csv", "out/%2E..csv", "out/%2Fabs.csv",
                            "out/%E9.csv", "out/a%252Fb.csv", "out/a%2Fb.csv", "out/app%3Aé%0A.csv"));
    ASSERT_EQ(convert(scripted_trace({{0, 0, std::string(999, 'x') + "1"}, {0, 0, std::string(999, 'x') + "2"}}), "csv",
                      {"--force"})
                  .status,
              0);
    EXPECT_EQ(listing(out).size(), 2);
}

TEST_F(Export, FileNamesSuitWindowsAndSpark) {
    std::vector<ScriptedEvent> events;
    for (const std::string name :
         {"mpi:send", "_hidden", "a=b", "NUL", "com1.x", "common", "send", "Send", "É", "é", "Other"})
        events.push_back({0, 0, name});
    const Files files = scripted_trace(events);
    ASSERT_EQ(convert(files, "csv").status, 0);
    EXPECT_THAT(listing(out), testing::UnorderedElementsAre("mpi%3Asend.csv", "%5Fhidden.csv", "a%3Db.csv", "%4EUL.csv",
                                                            "%63om1.x.csv", "common.csv", "send.csv", "%53end.csv",
                                                            "%C3%89.csv", "%C3%A9.csv", "Other.csv"));
    ASSERT_EQ(convert(files, "csv", {"--force", "--event", "Send"}).status, 0);
    EXPECT_THAT(listing(out), ElementsAre("%53end.csv"));
}

TEST_F(Export, SoDoThoseOfACopysStreams) {
    Files files{{"metadata", tsdl_with_fields("u8 a;")}};
    for (const char* name : {"CPU", "cpu", "METADATA", "node:1", "aux", "end.", "_a[0]=%"}) files[name] = "\1";
    ASSERT_EQ(convert(files, "ctf").status, 0);
    EXPECT_THAT(listing(out), testing::UnorderedElementsAre("metadata", "CPU", "cpu-2", "METADATA-2", "node%3A1",
                                                            "%61ux", "end%2E", "_a[0]=%"));
}

TEST_F(Export, ColumnsDifferInMoreThanLetterCase) {
    WEFT_NEEDS_PROGRAM("duckdb");
    const Files files{{"metadata", tsdl_with_fields("u8 File, n, N, N_2, id; struct { u8 x, X, y; } dots[1];")},
                      {"s", from_hex("01 02 03 04 05 06 07 08")}};
    EXPECT_THAT(convert(files, "csv").err, HasSubstr("its columns are numbered: `File_2`, `n_1`, `N_2_`"));
    EXPECT_EQ(query("select file, File_2, n_1, N_2_, N_2, id from 'e.csv'"), "s|1|2|3|4|5\n");
    EXPECT_THAT(query("select N from 'e.csv'"), HasSubstr("not found"));
    out = parent / "parquet";
    EXPECT_THAT(convert(files, "parquet").err, HasSubstr("`N_2_`, `x_1`, `X_2`"));
    EXPECT_EQ(query("select file, File_2, n_1, N_2_, dots[1].X_2, dots from 'e.parquet'"),
              "s|1|2|3|7|[{'x_1': 6, 'X_2': 7, 'y': 8}]\n");
}

TEST_F(Export, ANameUsedTwiceGivesTwoValuesInEachFormat) {
    const Files files{{"metadata", tsdl_with_fields("u8 a, a; struct { u8 b, b; } s;")},
                      {"s", from_hex("01 02 03 04")}};
    const std::string fields = R"("fields":{"a":1,"a_2":2,"s":{"b":3,"b_2":4}})";
    for (const std::string format : {"jsonl", "csv", "ctf", "ctf2"}) {
        out = parent / format;
        ASSERT_EQ(convert(files, format).status, 0);
    }
    EXPECT_THAT(read_file(parent / "jsonl"), HasSubstr(fields));
    EXPECT_THAT(read_file(parent / "csv/e.csv"), testing::StartsWith("ns,stream,file,a,a_2,s\n,0,\"s\",1,2,"));
    for (const char* copy : {"ctf", "ctf2"}) {
        EXPECT_THAT(run({weft_command, "convert", "--to", "jsonl", parent / copy}).out, HasSubstr(fields));
        EXPECT_EQ(run({weft_command, "check", "--strict", parent / copy}).status, 0);
    }
    WEFT_NEEDS_PROGRAM("duckdb");
    out = parent / "parquet";
    ASSERT_EQ(convert(files, "parquet").status, 0);
    EXPECT_EQ(query("select a, a_2, s.b, s.b_2 from 'e.parquet'"), "1|2|3|4\n");
}

// One packet on each line, without what all have.
std::string decoded_by_protoc(const fs::path& file) {
    const std::string folder = WEFT_SOURCE_DIR "/tests/output/perfetto";
    const Outcome outcome = run({"sh", "-c", R"(protoc --decode=Trace -I "$0" "$0/trace.proto" <"$1")", folder, file});
    std::string text = std::regex_replace(
        outcome.out, std::regex{R"(\n +| *trusted_packet_sequence_id: 1| *sequence_flags: 2|debug_)"}, " ");
    return std::regex_replace(std::regex_replace(text, std::regex{R"(packet \{ *| *\n\})"}, ""), std::regex{" +"},
                              " ") +
           outcome.err;
}

TEST_F(Export, PerfettoHasTracksSlicesAndInstants) {
    WEFT_NEEDS_PROGRAM("protoc");
    const Files files = scripted_trace({{0, 10, "region_enter", {{"name", "a"}}},
                                        {1, 20, "send", {{"peer", -3}}, 4},
                                        {0, 30, "region_exit", {{"name", "a"}}},
                                        {0, 40, "region_enter", {{"name", "a"}}}},
                                       true);
    ASSERT_EQ(convert(files, "perfetto").status, 0);
    EXPECT_EQ(decoded_by_protoc(out), R"(sequence_flags: 1
timestamp: 10 track_event { annotations { name_iid: 1 string_value: "a" } type: TYPE_SLICE_BEGIN name_iid: 1 track_uuid: 6 } interned_data { event_names { iid: 1 name: "a" } annotation_names { iid: 1 name: "name" } }
timestamp: 20 track_event { annotations { name_iid: 2 uint_value: 4 } annotations { name_iid: 3 uint_value: 0 } type: TYPE_INSTANT name_iid: 2 track_uuid: 7 } interned_data { event_names { iid: 2 name: "events lost" } annotation_names { iid: 2 name: "discarded_events" } annotation_names { iid: 3 name: "lost_packets" } }
timestamp: 20 track_event { annotations { name_iid: 4 int_value: -3 } type: TYPE_INSTANT name_iid: 3 track_uuid: 7 } interned_data { event_names { iid: 3 name: "send" } annotation_names { iid: 4 name: "peer" } }
timestamp: 30 track_event { type: TYPE_SLICE_END track_uuid: 6 }
timestamp: 40 track_event { annotations { name_iid: 1 string_value: "a" } type: TYPE_SLICE_BEGIN name_iid: 1 track_uuid: 6 }
track_descriptor { uuid: 1152921504606847076 process { pid: 100 process_name: "rank 0" } }
track_descriptor { uuid: 1152921504606847077 process { pid: 101 process_name: "rank 1" } }
track_descriptor { uuid: 6 name: "rank 0" parent_uuid: 1152921504606847076 sibling_order_rank: 0 }
track_descriptor { uuid: 7 name: "rank 1" parent_uuid: 1152921504606847077 sibling_order_rank: 1 }
)");
}

TEST_F(Export, PerfettoHasEveryKindOfFieldAsAnArgument) {
    WEFT_NEEDS_PROGRAM("protoc");
    ASSERT_EQ(convert(every_kind(), "perfetto").status, 0);
    const std::string text = decoded_by_protoc(out);
    for (const char* argument :
         {"uint_value: 18446744073709551615", "int_value: -9223372036854775808", "double_value: 0.1",
          "bool_value: true", R"(string_value: "a,\"b\"\357\277\275")", R"(string_value: "4142")",
          "array_values { dict_entries { name_iid: 9 uint_value: 7 } }", "timestamp: 1000 "}) {
        EXPECT_THAT(text, HasSubstr(argument));
    }
}

TEST_F(Export, TheExamplePluginSeesEveryKind) {
    ASSERT_EQ(convert(every_kind(), WEFT_BINARY_DIR "/lib/logfmt.so").err, "");
    EXPECT_EQ(read_file(out),
              "event=\"e\" big=18446744073709551615 low=-9223372036854775808 real=0.10000000000000001 on=1 state=1 "
              "text=\"a,\\u0022b\\u0022\uFFFD\" blob=4142 x=7 s=\"in\" either=9\n"
              "event=\"e\" big=0 low=-1 real=-inf on=0 state=0 text=\"\" blob=4344 either=\"x\"\n");
    const std::string source = read_file(WEFT_SOURCE_DIR "/examples/plugin/logfmt.c");
    EXPECT_LT(std::ranges::count(source, '\n'), 60);
}

TEST_F(Export, APluginSeesTheWholeSchemaWithNamesAsWritten) {
    const std::string more =
        "event { name = unused; id = 2; fields := struct { enum : u8 { on = 1 } _state; u8 __x; }; };";
    ASSERT_EQ(
        convert({{"metadata", usual_metadata("freq = 1;", "site = \"lab\";") + more}, {"s", usual_stream(0)}}, probe)
            .err,
        "");
    EXPECT_EQ(
        read_file(out / "schema"),
        "site=lab\ns main\ntick :6/0 cpu_id:0/32 :6/0 n:0/32 text:4/0\ntock :6/0 cpu_id:0/32 :6/0 n:0/32 text:4/0\n"
        "unused :6/0 cpu_id:0/32 :6/0 state:0/8(on=1) _x:0/8\n");
}

TEST_F(Export, WhatIsNoPluginIsRefused) {
    const SampleTrace trace{scripted_trace(uneven_steps())};
    const auto refusal = [&](const std::string& plugin) {
        const Outcome outcome =
            run({"env", "PROBE_IS_FROM_THE_FUTURE=1", weft_command, "convert", "--to", plugin, trace.path()});
        return outcome.status == 2 ? outcome.err : "";
    };
    EXPECT_THAT(refusal(probe), HasSubstr("is for version 3 of the plugin interface"));
    EXPECT_THAT(refusal(WEFT_BINARY_DIR "/lib/libweft-writer.so"), HasSubstr("does not export `weft_plugin_entry`"));
    EXPECT_THAT(refusal("libm.so"), HasSubstr("./libm.so: cannot open"));
    EXPECT_THAT(refusal("logfmt"), HasSubstr("or a plugin's path"));
}

TEST_F(Export, AFailureOrASignalLeavesNothing) {
    const Files files{{"metadata", usual_metadata()}, {"s", usual_stream(0)}};
    const Outcome failed = convert(files, probe, {"--option", "fail"});
    EXPECT_EQ(failed.status, 1);
    EXPECT_THAT(failed.err, HasSubstr("failed at s: byte 84: no room for tick"));
    EXPECT_EQ(convert(files, probe, {"--option", "interrupt"}).status, 128 + SIGINT);
    EXPECT_THAT(listing(parent.path()), IsEmpty());
}

TEST_F(Export, AFullDiskLeavesEarlierOutputAsItWas) {
    const SampleTrace large{{{"metadata", usual_metadata()}, {"s", usual_stream(0, 300)}}};
    for (const std::string format : {"jsonl", "csv", "ctf", "perfetto", (WEFT_BINARY_DIR "/lib/logfmt.so")}) {
        fs::remove_all(out);
        ASSERT_EQ(convert(scripted_trace({{0, 0, "e"}}), format).status, 0);
        const auto state = [&] {
            return std::pair{listing(parent.path()), fs::is_directory(out) ? "" : read_file(out)};
        };
        const auto before = state();
        const Outcome outcome = run({"sh", "-c", R"(ulimit -f 8; exec "$@")", "sh", weft_command, "convert", "--to",
                                     format, "--force", "-w", out, large.path()});
        EXPECT_EQ(outcome.status, 1) << format;
        EXPECT_THAT(outcome.err, HasSubstr("File too large")) << format;
        EXPECT_EQ(state(), before) << format;
    }
}

TEST_F(Export, OnlyEarlierOutputIsReplacedAndOnlyWithForce) {
    const Files first = scripted_trace({{0, 0, "a"}}), second = scripted_trace({{1, 0, "b"}});
    for (const auto& [format, file] : {std::pair{"csv", "b.csv"}, {"ctf", "cpu-1"}}) {
        out = parent / format;
        fs::create_directory(out);
        ASSERT_EQ(convert(first, format).status, 0);
        const std::size_t count = listing(out).size();
        EXPECT_THAT(convert(second, format).err, HasSubstr("--force replaces it"));
        EXPECT_FALSE(fs::exists(out / file));
        EXPECT_EQ(convert(second, format, {"--force"}).status, 0);
        EXPECT_TRUE(fs::exists(out / file));
        EXPECT_EQ(listing(out).size(), count);
    }
    const fs::path copy = out;
    EXPECT_THAT(run({weft_command, "repair", "--force", "--output", copy, copy}).err,
                HasSubstr("holds the trace that is being read"));
    EXPECT_THAT(run({weft_command, "repair", "--output", copy / "in", copy}).err, HasSubstr("inside a trace"));
    EXPECT_THAT(run({weft_command, "repair", "--output", copy / "a/b", copy}).err, HasSubstr("inside a trace"));

    for (const auto& [folder, format] : {std::pair{"csv", "csv"}, {"ctf", "ctf"}, {"own", "csv"}}) {
        write_file((out = parent / folder) / "mine.csv", "mine");
        EXPECT_THAT(convert(first, format, {"--force"}).err, HasSubstr("holds `mine.csv`"));
    }
    const SampleTrace recorded{first};
    out = recorded.path();
    for (const char* format : {"ctf", "csv"})
        EXPECT_THAT(convert(second, format, {"--force"}).err, HasSubstr("this is a trace, which is never replaced"));
    EXPECT_THAT(listing(out), ElementsAre("cpu-0", "metadata"));
}

TEST_F(Export, ASlipInTheSelectionReplacesNothing) {
    const Files files = scripted_trace({{0, 0, "send", {{"n", 1}}}});
    for (const std::string format : {"csv", "jsonl", "ctf"}) {
        out = parent / format;
        ASSERT_EQ(convert(files, format).status, 0);
        const auto state = [&] {
            return std::pair{listing(parent.path()), fs::is_directory(out) ? "" : read_file(out)};
        };
        const auto before = state();
        for (const Words& slip : {Words{"--event", "sned"}, {"--stream", "7"}, {"--where", "name == 'sned'"}}) {
            EXPECT_EQ(convert(files, format, {"--force", slip[0], slip[1]}).status, 2) << slip[0];
            EXPECT_EQ(state(), before) << slip[0];
        }
        EXPECT_EQ(convert(files, format, {"--force", "--where", "n > 1"}).status, 0);
        EXPECT_NE(state(), before);
    }
}

TEST_F(Export, AReplacedFileStaysPrivate) {
    write_file(out, "");
    fs::permissions(out, fs::perms::owner_read | fs::perms::owner_write);
    ASSERT_EQ(convert(scripted_trace({{0, 0, "a"}}), "jsonl", {"--force"}).status, 0);
    EXPECT_EQ(fs::status(out).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Export, AReplacedTableStaysPrivate) {
    const Files trace = scripted_trace({{0, 0, "a"}});
    ASSERT_EQ(convert(trace, "csv").status, 0);
    fs::permissions(out / "a.csv", fs::perms::owner_all);
    ASSERT_EQ(convert(trace, "csv", {"--force"}).status, 0);
    EXPECT_EQ(fs::status(out / "a.csv").permissions(), fs::perms::owner_all);
}

TEST_F(Export, WithoutArrowTheMessageSaysHowToGetIt) {
    fs::create_directory(parent / "bin");
    fs::copy(weft_command, parent / "bin");
    const Outcome outcome = run({parent / "bin/weft", "convert", "--to", "parquet", "--output", out, "run.ctf"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("scripts/setup parquet"));
}

TEST_F(Export, LongWorkHasABarOnATerminalAndClearsIt) {
    WEFT_NEEDS_PROGRAM("script");
    const SampleTrace trace{{{"metadata", usual_metadata()}, {"s", usual_stream(0, 2000)}}};
    const std::string command = fmt::format("{} convert --to {} --option slow --output {} {}", weft_command, probe,
                                            out.string(), trace.path().string());
    const std::string shown = run({"env", "TERM=xterm", "script", "-qec", command, "/dev/null"}).out;
    EXPECT_THAT(shown, testing::ContainsRegex("\r\\[=*> *\\] +[0-9]+% +[0-9]+ s left"));
    EXPECT_THAT(shown, testing::EndsWith("\r\x1B[K"));
    EXPECT_EQ(run({"sh", "-c", command + " --force"}).err, "");
}

}  // namespace
}  // namespace weft::test
