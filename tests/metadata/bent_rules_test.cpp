// Metadata that breaks a rule is read if the layout of its data stays certain, and is refused if not.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>

#include "reader/sample_trace.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;

struct Bent {
    std::string metadata;
    std::string message;  // a part of what is reported
    std::string event{};  // the first that is read from the bytes 1, 2, 3 and 4
};

Reading read_bent(const Bent& bent) {
    Reading reading = read({{"metadata", bent.metadata}, {"stream", from_hex("01 02 03 04")}});
    EXPECT_THAT(reading.messages, testing::HasSubstr(bent.message)) << bent.metadata;
    return reading;
}

void expect_read(std::initializer_list<Bent> cases) {
    for (const Bent& bent : cases) {
        SCOPED_TRACE(bent.metadata);
        const Reading reading = read_bent(bent);
        EXPECT_FALSE(reading.has_errors) << reading.messages;
        EXPECT_THAT(reading.problems, testing::Contains(testing::Field(&Problem::severity, Severity::violation)));
        EXPECT_EQ(reading.events.empty() ? "" : reading.events.front(), bent.event);
    }
}

void expect_refused(std::initializer_list<Bent> cases) {
    for (const Bent& bent : cases) {
        const Reading reading = read_bent({bent.metadata, "error: " + bent.message});
        EXPECT_THAT(reading.events, testing::IsEmpty()) << bent.metadata;
    }
}

// As typed, with `@` for the separator.
const std::string typed_ctf2 = R"(@{"type": "preamble", "version": 2}
@{"type": "data-stream-class"}
@{
  "type": "event-record-class",
  "name": "e, }/* \" ^^",
  "payload-field-class": {
    "type": "structure",
    "member-classes": [
      {"name": "a", "field-class": {"type": "static-length-blob", "length": 1}},
      {"name": "b", "field-class": {"type": "static-length-blob", "length": 3}}
    ]
  }
}
)";

// Each pair is a regular expression and its replacement.
std::string retyped(std::initializer_list<std::pair<const char*, const char*>> changes) {
    std::string text = typed_ctf2;
    for (const auto& [pattern, replacement] : changes)
        text = std::regex_replace(text, std::regex{pattern}, replacement);
    std::ranges::replace(text, '@', '\x1E');
    return text;
}

std::string as_utf16(std::string_view ascii, bool is_big_endian) {
    std::string wide = is_big_endian ? "\xFE\xFF" : "\xFF\xFE";
    for (const char c : ascii) wide += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
    return wide;
}

TEST(TypedJson, IsReadAsItWasMeant) {
    const Reading clean = read_bent({retyped({}), ""});
    ASSERT_EQ(clean.messages, "");
    ASSERT_EQ(clean.events.size(), 1);
    const std::string& event = clean.events[0];
    expect_read({
        {retyped({{"@", ""}}), "metadata:1:1: warning: this fragment has no record separator", event},
        {retyped({{"@\\{\n", "{\n"}}), "metadata:3:1: warning: this fragment has no record separator", event},
        {retyped({{"^@", ""}}), "no record separator", event},
        {retyped({{"[@\n]", ""}}), "no record separator", event},
        {"\xEF\xBB\xBF" + retyped({{"@", ""}, {"\n", "\r\n"}}), "byte order mark", event},
        {retyped({{"\n@", "\n\xEF\xBB\xBF@"}}), "invisible character", event},
        {retyped({{"\n  ", "\n\u00A0"}}), "invisible character", event},
        {as_utf16(retyped({{"@", ""}}), false), "UTF-16", event},
        {as_utf16(retyped({}), true), "UTF-16", event},
        {retyped({{"@", "\u241E"}}), "spelled out", event},
        {retyped({{"@", "^^"}}), "spelled out", event},
        {retyped({{"@", "<RS>\n"}}), "spelled out", event},
        {"[" + retyped({{"\n@", ",\n"}, {"@", ""}}) + "]", "not the elements of an array", event},
        {retyped({{"3\\}\\}", "3,},} ,"}, {"\\]\n  \\}", "],\n  },"}}), "metadata:10:78: warning: JSON allows no comma",
         event},
        {retyped({{",\n", "\n"}}), "metadata:5:3: warning: a comma is missing", event},
        {"/* CTF 2 */ # by hand\n" + retyped({{",\n", ", // \"}\n"}, {"\\]", ", /* {\"name\": \"c\"} */ ]"}}),
         "JSON has no comments", event},
        {retyped({{"@.*preamble.*\n", ""}}), "the preamble must come first", event},
        {retyped({{", \"version\": 2", ""}}), "has no `version`", event},
        {retyped({{": 3", ": \"3\""}, {": 1", ": 1.0"}}), "must be a plain integer", event},
        {retyped({{"\"data-stream-class\"", "\"Data_Stream_Class\", \"id\": 7"}}), "no data stream class with id 0",
         event},
    });
}

TEST(TypedJson, IsNeverTakenForLessThanWasWritten) {
    expect_refused({
        {retyped({{"\\^\",", "^\"},"}}), "invalid JSON"},
        {retyped({{"\\^\",", "^\"},"}, {"@", ""}}), "invalid JSON"},
        {retyped({{"1\\}\\},", "1}},,"}}), "invalid JSON"},
        {retyped({{"\\[[^\\]]*\\]", "[,]"}}), "invalid JSON"},
        {retyped({{"\\]", "/* ]"}}), "invalid JSON"},
        {retyped({{": 3", ": \"3.000\""}}), "`length` must be a 64-bit integer"},
        {retyped({{": 3", ": \"03\""}}), "`length` must be a 64-bit integer"},
        {retyped({{"\"version\": 2", "\"version\": 3"}}), "`version` must be 2"},
    });
}

TEST(TypedJson, ABadFragmentCostsOnlyItselfWithoutSeparators) {
    for (const char* bad : {R"({"type": "event-record-class", "id": 1, "attributes": {})",
                            R"({"type": "event-record-class", "id": 1, "name": "open})", R"({"id": 1}}])"}) {
        const std::string with_bad = fmt::format("\n{}\n{{\n", bad);
        const Reading reading =
            read_bent({retyped({{"\n@\\{\n", with_bad.c_str()}, {"@", ""}}), "error: invalid JSON"});
        EXPECT_EQ(reading.events.size(), 1) << bad;
    }
}

// CTF 2 with the members `n` of type `first`, and `a` of type `second`. `$` stands for a little-endian unsigned
// integer's properties.
std::string ctf2_with_pair(std::string_view first, std::string_view second, std::string_view fragments = {}) {
    return std::regex_replace(
        ctf2_with_fields(
            fmt::format(R"([{{"name":"n","field-class":{}}},{{"name":"a","field-class":{}}}])", first, second),
            fragments),
        std::regex{"\\$"}, R"("type":"fixed-length-unsigned-integer","byte-order":"little-endian")");
}

std::string ctf2_with_byte(std::string_view properties) {
    return ctf2_with_pair(R"("u8")", fmt::format(R"({{$,"length":8,{}}})", properties));
}

std::string ctf2_with_header(std::string_view scope, std::string_view type) {
    const std::string fragment =
        scope == "packet-header" ? R"({"type":"trace-class",)" : R"({"type":"data-stream-class",)";
    const std::string header = fmt::format(
        "\x1E"
        R"({}"{}-field-class":{{"type":"structure","member-classes":[{{"name":"h","field-class":{}}}]}}}})",
        fragment, scope, type);
    const std::string text = ctf2_with_pair(R"("u8")", R"({$,"length":16})", header);
    return scope == "packet-header"
               ? text
               : std::regex_replace(text, std::regex{"\x1E\\{\"type\":\"data-stream-class\"\\}"}, "");
}

TEST(NamesUsedTwice, AreToldApart) {
    expect_read({
        {tsdl_with_fields("u8 a; u8 a; u16 a;"), "metadata:3:10: warning: `a` is declared twice",
         "e{a=1,a_2=2,a_3=1027}"},
        {tsdl_with_fields("u8 _a; u8 _a; u8 _a_2; u8 a_2_;"), "declared twice", "e{a=1,a_2__=2,a_2=3,a_2_=4}"},
        {tsdl_with_fields("struct { u8 a, a; } s, s;"), "declared twice", "e{s={a=1,a_2=2},s_2={a=3,a_2=4}}"},
        {tsdl_with_fields("u8 n; u8 a[n]; u16 n;"), "declared twice", "e{n=1,a=[2],n_2=1027}"},
        {ctf2_with_fields(R"([{"name":"a","field-class":"u8"},{"name":"a","field-class":"u8"}])"), "declared twice",
         "e{a=1,a_2=2}"},
        {ctf2_with_fields(R"([{"field-class":"u8"},{"name":5,"field-class":"u8"}])"), "has no name",
         "e{unnamed=1,unnamed_2=2}"},
        {ctf2_with_pair(R"("u8")", R"({"type":"variant","selector-field-location":{"path":["n"]},"options":[)"
                                   R"({"name":"o","selector-field-ranges":[[0,0]],"field-class":"u8"},)"
                                   R"({"name":"o","selector-field-ranges":[[1,1]],"field-class":{$,"length":24}}]})"),
         "declared twice", "e{n=1,a=<262914>}"},
    });
}

TEST(NamesUsedTwice, CannotDecideALayout) {
    expect_refused({
        {tsdl_with_fields("u8 n; u8 n; u8 a[n];"), "the length `n` may be either of two fields named `n`"},
        {tsdl_with_fields("u8 n; u8 n; struct { u8 a[event.fields.n]; } s;"), "the length `n` may be either"},
        {tsdl_with_fields("struct { u8 n, n; } s; u8 a[s.n];"), "the length `s.n` may be either"},
        {tsdl_with_fields("enum : u8 { x = 1 } t, t; variant <t> { u8 x; } v;"), "the selector `t` may be either"},
        {tsdl_with_fields("enum : u8 { x = 1 } t; variant <t> { u8 x; u16 x; } v;"), "the label `x` may choose either"},
        {tsdl_with_fields("u8 a;") + "stream { event.header := struct { u8 id, id; }; };",
         "either of two fields may be the special `id`"},
        {ctf2_with_fields(
             R"([{"name":"n","field-class":"u8"},{"name":"n","field-class":"u8"},{"name":"a","field-class":)"
             R"({"type":"dynamic-length-blob","length-field-location":{"path":["n"]}}}])"),
         "the length `n` may be either"},
    });
}

TEST(Properties, ThatDecideNothingAreIgnoredIfWrong) {
    expect_read({
        {ctf2_with_byte(R"("preferred-display-base":7)"), "not 2, 8, 10 or 16, so it is ignored", "e{n=1,a=2}"},
        {ctf2_with_byte(R"("encoding":"utf-8","mapings":{"x":[[2,2]]})"), "did you mean `mappings`?", "e{n=1,a=2}"},
        {ctf2_with_byte(R"("length":8,"extensions":null)"), "`length` is given twice", "e{n=1,a=2}"},
        {ctf2_with_byte(R"("roles":["event-record-class-id"])"), "belongs in another scope", "e{n=1,a=2}"},
        {ctf2_with_pair(R"({"type":"fixed-length-boolean","length":8,"byte-order":"Little_Endian"})",
                        R"({"type":"optional","selector-field-location":{"path":["n"]},"field-class":"u8",)"
                        R"("selector-field-ranges":[[5,9]]})"),
         "is not for a boolean selector", "e{n=1,a=<2>}"},
        {ctf2_with_pair(R"("u8")", R"({"type":"fixed-length-signed-integer","length":8})"), "has no `byte-order`",
         "e{n=1,a=2}"},
        {ctf2_with_pair(R"("u8")", R"("u8")",
                        "\x1E"
                        R"({"type":"field-class-alias","name":"unused","field-class":{$}})"),
         "has no `length`", "e{n=1,a=2}"},
        {tsdl_with_fields("integer { size = 16; base = 7; encoding = latin1; map = 3; } a;"), "`base` cannot be `7`",
         "e{a=513}"},
        {tsdl_with_fields("integer { size = \"16\", size = 16 } a\nu16 b"), "not a comma", "e{a=513,b=1027}"},
        {tsdl_prelude + "env { version = 1.5; }; event { name := \"e\"; loglevel = HIGH; fields = struct { u8 a; }; };",
         "`1.5` is not an integer", "e{a=1}"},
        {tsdl_prelude + "event { name = e; fields := u16; };", "must be a structure", "e{value=513}"},
        {tsdl_with_fields("u8 a;") + "typealias floating_point { exp_dig = 15; mant_dig = 64; } := long double;",
         "no IEEE 754 format", "e{a=1}"},
        {tsdl_types + "trace { major = 1; minor = 8; }; event { name = e; fields := struct { u8 a; }; };",
         "has no `byte_order`", "e{a=1}"},
    });
}

TEST(Properties, ThatMayDecideTheLayoutAreNotGuessedAt) {
    const std::string unknown = " is unknown here, and may change how the data is read; ";
    expect_refused({
        {ctf2_with_byte(R"("alignement":16)"), "`alignement`" + unknown + "did you mean `alignment`?"},
        {ctf2_with_byte(R"("bit_order":"last-to-first")"), "`bit_order`" + unknown},
        {ctf2_with_byte(R"("length":16)"), "`length` is given twice, with different values"},
        {ctf2_with_pair(R"({$,"length":4})", R"({$,"length":4,"align":8})"), "`align`" + unknown},
        {ctf2_with_pair(R"({$,"length":4})", R"({"type":"fixed-length-boolean","length":8})"),
         "this number needs a byte order"},
        {ctf2_with_pair(R"("u8")", R"({"type":"structure","alignment":16})"), "`alignment`" + unknown},
        {ctf2_with_pair(R"("u8")", R"({"type":"static-length-blob","length":1,"alignment":16})"),
         "`alignment`" + unknown},
        {ctf2_with_pair(R"("u8")", R"({"type":"structure","fields":[{"name":"x","field-class":"u8"}]})"),
         "`fields`" + unknown + "did you mean `member-classes`?"},
        {ctf2_with_pair(R"("u8")", R"("u8","alignment":16)"), "`alignment`" + unknown},
        {ctf2_with_header("event-record-header", R"("u8","roles":["event-record-class-id"])"),
         "a member has no `roles`"},
        {retyped({{"payload-field-class", "payload"}}), "`payload`" + unknown},
        {ctf2_with_header("event-record-header", R"({$,"length":8,"role":["event-record-class-id"]})"),
         "`role`" + unknown},
        {tsdl_with_fields("integer { size = 8; singed = true; } a;"), "`singed`" + unknown + "did you mean `signed`?"},
        {tsdl_with_fields("u8 n; integer { size = 8; alignment = 16; } a;"), "`alignment`" + unknown},
        {tsdl_with_fields("integer { size = 16; byteorder = be; } a;"), "`byteorder`" + unknown},
        {tsdl_with_fields("integer { size = 8; size = 16; } a;"), "`size` is given twice, with different values"},
        {tsdl_with_fields("string { encoding = UTF16; } a;"), "`encoding` cannot be `UTF16`"},
        {tsdl_prelude + "event { payload := struct { u8 a; }; };", "`payload`" + unknown + "did you mean `fields`?"},
        {tsdl_with_fields("u8 a;") + "stream { header := struct { u8 id; }; };", "`header`" + unknown},
        {tsdl_with_fields("u8 a;") + "stream { event.header := u8; };", "a scope's type must be a structure"},
        {tsdl_types + "trace { major = 1; minor = 8; }; event { fields := struct { u16 a; }; };",
         "this number needs a byte order"},
    });
}

TEST(Properties, MayBeMisspeltIfThatChangesNothing) {
    expect_read({
        {ctf2_with_pair(R"("u8")", R"("u8","alignment":8)"), "`alignment` is unknown here", "e{n=1,a=2}"},
        {ctf2_with_byte(R"("alignement":8)"), "did you mean `alignment`?", "e{n=1,a=2}"},
        {ctf2_with_pair(R"("u8")", R"({"type":"structure","alignment":16,"member-classes":)"
                                   R"([{"name":"x","field-class":{$,"length":16,"alignment":16}}]})"),
         "`alignment` is unknown here, so it is ignored", "e{n=1,a={x=1027}}"},
    });
    const Reading reading =
        read_bent({tsdl_with_fields("integer { size = 16; singed = false; aling = 8; } a;"), "`singed`"});
    EXPECT_THAT(reading.events, ElementsAre("e{a=513}", "e{a=1027}"));
}

std::vector<Mapping> labels_of(const std::string& metadata) {
    const SampleTrace trace{{{"metadata", metadata}}};
    const Reader reader{trace.path()};
    EXPECT_THAT(reader.problems(),
                testing::AllOf(testing::Not(testing::IsEmpty()),
                               testing::Each(testing::Field(&Problem::severity, Severity::violation))));
    return *reader.traces()[0].schema->streams.at(0).events.at(0).payload.value().members.back().type.mappings;
}

TEST(Labels, AreCutToTheirType) {
    const std::vector<Mapping> expected{{"low", {{0, 5}}}, {"high", {{200, 255}}}};
    for (
        const std::string& metadata : {
            ctf2_with_byte(R"("mappings":{"low":[[-10,5]],"high":[[200,255]]})"),
            ctf2_with_byte(R"("mappings":{"low":[[0,5]],"high":[[200,300]]})"),
            ctf2_with_byte(
                R"("mappings":{"low":[[0,5]],"out":[[-2,-1]],"back":[[9,8]],"none":[],"flat":[1,2],"high":[[200,255]]})"),
            tsdl_with_fields("enum : u8 { low = -10 ... 5, out = 256, high = 200 ... 0x1FFFFFFFFFFFFFFFF } a;"),
        }) {
        EXPECT_TRUE(labels_of(metadata) == expected) << metadata;
    }
    EXPECT_TRUE(labels_of(ctf2_with_byte(R"("mappings":{"x":[[1,1]],"x":[[3,3]]})")) ==
                (std::vector<Mapping>{{"x", {{1, 1}, {3, 3}}}}));
    EXPECT_TRUE(
        labels_of(ctf2_with_pair(R"("u8")", R"({"type":"fixed-length-bit-map","length":8,"byte-order":"big-endian",)"
                                            R"("flags":{"top":[[6,9]],"past":[[8,8]]}})")) ==
        (std::vector<Mapping>{{"top", {{6, 7}}}}));
}

std::string tsdl_with_header(std::string_view scope, std::string_view member) {
    const std::string header = fmt::format("{} := struct {{ {} }};", scope, member);
    const bool is_in_trace = scope == "packet.header";
    return fmt::format(
        "{}trace {{ major = 1; minor = 8; byte_order = le; {} }}; stream {{ {} }};"
        "event {{ name = e; fields := struct {{ u8 n; u16 a; }}; }};",
        tsdl_types, is_in_trace ? header : "", is_in_trace ? "" : header);
}

TEST(SpecialFields, OfAWrongTypeAreOrdinary) {
    const std::string event = "e{n=2,a=1027}";
    expect_read({
        {tsdl_with_header("packet.header", "u8 magic;"), "`magic` is not an unsigned integer of 32 bits", event},
        {tsdl_with_header("packet.header", "u8 uuid[1];"), "`uuid` is not an array of 16 bytes", event},
        {tsdl_with_header("packet.header", "u8 stream_id[1];"), "`stream_id` is not an unsigned integer", event},
        {tsdl_with_header("packet.header", "i8 stream_instance_id;"), "`stream_instance_id` is signed", event},
        {tsdl_with_header("packet.context", "letter packet_size[1];"), "`packet_size` is not", event},
        {tsdl_with_header("packet.context", "struct { u8 x; } events_discarded;"), "`events_discarded` is not", event},
        {tsdl_with_header("event.header", "u8 timestamp[1];"), "`timestamp` is not", event},
        {tsdl_with_header("event.header", "letter id[1];"), "`id` is not", event},
        {ctf2_with_header("packet-header", R"({$,"length":8,"roles":["packet-magic-number"]})"), "needs 32 bits",
         event},
        {ctf2_with_header("packet-header", R"({$,"length":8,"roles":["metadata-stream-uuid"]})"), "needs a BLOB",
         event},
        {ctf2_with_header("packet-context", R"({$,"length":8,"roles":["data-stream-id"]})"), "another scope", event},
    });
    expect_refused({
        {ctf2_with_header("packet-context", R"({$,"length":8,"roles":["event-record-class-id"]})"),
         "the role `event-record-class-id` belongs in another scope"},
        {ctf2_with_header("packet-context",
                          R"({"type":"static-length-blob","length":1,"roles":["packet-total-length"]})"),
         "the role `packet-total-length` needs an unsigned integer"},
    });
}

TEST(SpecialFields, KeepTheirRoleIfTheyAreSigned) {
    const std::string metadata =
        ctf2_with_header("event-record-header", R"({"type":"fixed-length-signed-integer","length":8,)"
                                                R"("byte-order":"big-endian","roles":["event-record-class-id"]})");
    expect_read({{std::regex_replace(metadata, std::regex{R"("name":"e")"}, R"("name":"one","id":1)") + "\x1E" +
                      R"({"type":"event-record-class","name":"zero"})",
                  "is on a signed integer", "one{n=2,a=1027}"}});
}

TEST(Clocks, ThatAreNotKnownGiveNoTime) {
    const std::string stamp = R"({$,"length":8,"roles":["default-clock-timestamp"]})";
    const std::string with_stamp = tsdl_with_header("event.header", "u8 timestamp;");
    const std::string of_clock_c =
        std::regex_replace(ctf2_with_header("event-record-header", stamp), std::regex{"stream-class\","},
                           R"(stream-class","default-clock-class-id":"c",)");
    for (const Bent& bent : std::initializer_list<Bent>{
             {ctf2_with_header("event-record-header", stamp), "warning: the role `default-clock-timestamp` needs"},
             {of_clock_c, "warning: no clock class has id `c`, so these events have no time"},
             {with_stamp + "clock { name = c; freq = fast; };", "error: `freq` is not an integer"},
             {with_stamp + "clock { name = c; freq = 32.000; };", "error: `freq` is not an integer"},
             {with_stamp + "clock { name = c; frequency = 1000; };", "error: `frequency` is unknown here"},
             {with_stamp + "clok { name = c; freq = 1000; };", "error: `clok` starts no declaration"},
         }) {
        const Reading reading = read_bent(bent);
        EXPECT_THAT(reading.events, ElementsAre("e{n=2,a=1027}")) << bent.metadata;
        EXPECT_THAT(reading.times, testing::IsEmpty()) << bent.metadata;
    }
    EXPECT_THAT(read_bent({with_stamp + "clock { freq = 1e3; precision = -1; };", "write 1000"}).times,
                ElementsAre(1'000'000));
    EXPECT_THAT(read_bent({of_clock_c + "\x1E"
                                        R"({"type":"clock-class","id":"c","frequency":1e3,"origin":"now"})",
                           "must come before"})
                    .times,
                ElementsAre(1'000'000));

    // The packet's start time alone would pass for the time of each event.
    const std::string one_typo = std::regex_replace(usual_metadata(), std::regex{"stamp timestamp;"},
                                                    "integer { size = 64; map = clock.mian.value; } timestamp;");
    const Reading reading = read({{"metadata", one_typo}, {"stream", usual_stream(0)}});
    EXPECT_THAT(reading.messages, testing::HasSubstr("warning: the clock `mian` is not declared"));
    EXPECT_EQ(reading.numbers.size(), 12);
    EXPECT_THAT(reading.times, testing::IsEmpty());
}

}  // namespace
}  // namespace weft::test
