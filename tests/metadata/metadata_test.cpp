#include "metadata/metadata.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reader/sample_trace.hpp"
#include "schema/limits.hpp"
#include "schema/query.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

metadata::Metadata parse(const std::string& text) { return metadata::parse(text, "metadata"); }

std::string messages_of(const metadata::Metadata& parsed) {
    std::string messages;
    for (const Problem& problem : parsed.problems) messages += to_string(problem) + '\n';
    return messages;
}

// Each text, and what the first message about it holds.
void expect_messages(std::initializer_list<std::pair<std::string, std::string>> cases) {
    for (const auto& [text, expected] : cases) {
        const metadata::Metadata parsed = parse(text);
        ASSERT_THAT(parsed.problems, testing::Not(IsEmpty())) << expected;
        EXPECT_THAT(to_string(parsed.problems[0]), HasSubstr(expected));
    }
}

std::size_t event_count(const metadata::Metadata& parsed) {
    return parsed.schema ? parsed.schema->streams.at(0).events.size() : 0;
}

std::string packetized(std::string_view text, std::size_t text_bytes, std::size_t padding,
                       std::string_view version = "\1\10") {
    std::string packets;
    for (std::size_t at = 0; at <= text.size(); at += text_bytes) {
        const std::string_view part = text.substr(at, text_bytes);
        const std::size_t content = 35 + version.size() + part.size();
        packets += Bytes{}
                       .u32(0x75D11D57)
                       .raw(std::string(20, 'u'))
                       .u32(8 * content)
                       .u32(8 * (content + padding))
                       .u16(0)
                       .u8(0)
                       .raw(version)
                       .raw(part)
                       .raw(std::string(padding, '#'));
    }
    return packets;
}

TEST(Tsdl, GivesRolesClocksAndNames) {
    const metadata::Metadata parsed = parse(usual_metadata("freq = 1000; offset_s = 10; offset = -1; absolute = TRUE;",
                                                           R"(a = -0x10; b = "\x41\101\u00e9\n\0 cut"; c = 010UL;)"));
    ASSERT_EQ(messages_of(parsed), "");
    const Schema& schema = *parsed.schema;
    EXPECT_TRUE(*find_environment<Int128>(schema, "a") == -16);
    EXPECT_EQ(*find_environment<std::string>(schema, "b"), "AAé\n");
    EXPECT_TRUE(*find_environment<Int128>(schema, "c") == 8);
    EXPECT_EQ(schema.clocks.at(0).offset_seconds, 9);
    EXPECT_EQ(schema.clocks.at(0).offset_cycles, 999);
    EXPECT_TRUE(schema.clocks.at(0).origin_is_unix_epoch);
    const StreamClass& stream = schema.streams.at(0);
    EXPECT_EQ(stream.clock, 0);
    EXPECT_EQ(find_role(schema.packet_header, Role::metadata_uuid)->kind, FieldKind::blob);
    EXPECT_EQ(find_role(stream.packet_context, Role::packet_total_length),
              &stream.packet_context.value().members.at(3).type);
    EXPECT_EQ(stream.events.at(0).log_level, 4);
    EXPECT_EQ(stream.events.at(1).payload.value().members.at(1).name, "text");
}

TEST(Tsdl, TakesTheWholeGrammar) {
    const metadata::Metadata parsed = parse(tsdl_prelude + R"(
        typealias u32 := unsigned long; typealias u64 := const char *; typealias u64 := struct page *; typealias i32 := int;
        typedef u8 pair[2], triple[3]; // a comment
        enum color { red, "light green" = 5 ... 7, blue, };
        struct point { u8 x, y; } align(32);
        callsite { name = "e"; func = "f"; file = "f.c"; line = 3; ip = 0x4000; };
        event { name = e; typealias u16 := u8; fields := struct {
            const unsigned long a; char const * b; struct page * c; pair d[4]; enum color e; struct point f; u8 u8; string { encoding = ASCII; } (g);
        }; };)");
    ASSERT_EQ(messages_of(parsed), "");
    const std::vector<Member>& members = parsed.schema->streams.at(0).events.at(0).payload.value().members;
    ASSERT_EQ(members.size(), 8);
    EXPECT_EQ(members[0].type.length, 32);
    EXPECT_EQ(members[1].type.length, 64);
    EXPECT_EQ(members[3].type.members.at(0).type.length, 2);
    EXPECT_TRUE(members[4].type.mappings->at(2) == (Mapping{"blue", {{8, 8}}}));
    EXPECT_EQ(members[5].type.alignment_bits, 32);
    EXPECT_EQ(members[6].type.length, 16);
}

TEST(Tsdl, ErrorsNameThePlaceAndTheCause) {
    expect_messages({
        {tsdl_with_fields("u8 a u8 b;"),
         "metadata:3:5: error: expected `;` before `u8`\n    3 | u8 a u8 b;\n      |     ^"},
        {tsdl_with_fields("u33 a;"), "metadata:3:1: error: the type `u33` is not declared; did you mean `u32`?"},
        {tsdl_with_fields("u8 _len; u8 a[len];"),
         "metadata:3:15: error: the length `len` names no field; write `_len`"},
        {tsdl_with_fields("u8 a[len]; u8 len;"), "the length `len` must come before"},
        {tsdl_with_fields("string len; u8 a[len];"), "the length `len` is not an unsigned integer"},
        {tsdl_with_fields("u8 a[stream.event.header.id];"), "is in a scope that is not declared"},
        {tsdl_with_fields("u8 t; variant <t> { u8 a; } v;"), "the selector `t` is not an enumeration"},
        {tsdl_with_fields("integer { sise = 8; } a;"), "this `integer` has no `size`; is `sise` misspelt?"},
        {tsdl_with_fields("integer { size = 8; align = 3; } a;"),
         "metadata:3:29: error: an alignment must be a power of two"},
        {tsdl_with_fields("integer { size = 8; byte_order = little; } a;"), "use one of `le`, `be`, `native`"},
        {tsdl_with_fields("integer { size = 08; } a;"), "a leading 0 means octal"},
        {tsdl_with_fields("floating_point { exp_dig = 8; mant_dig = 23; } a;"), "a float has 8 and 24"},
        {tsdl_prelude + "event { name = \"open; };", "metadata:2:16: error: this string has no closing quote"},
        {tsdl_prelude + "evnt { };", "did you mean `event`?"},
        {tsdl_prelude + "event { name = a; }; event { name = b; };", "another event already has id 0"},
        {tsdl_prelude + "stream { id = 1; }; event { stream_id = 2; };", "stream class, 2, is not declared"},
        {tsdl_prelude + "event { name = e; fields := str",
         "the metadata ends where `;` is due; was the file cut short?"},
        {tsdl_types, "without a valid `trace` block"},
        {"", "the metadata is empty"},
    });
}

TEST(Tsdl, BentRulesAreViolationsAndLoseNothing) {
    const std::string clean = tsdl_with_fields("u8 a;");
    for (const std::string& text :
         {"\xEF\xBB\xBF" + clean, clean + std::string(9, '\0'), clean.substr(14), clean + clean, clean + ";",
          tsdl_with_fields("integer { size = 8; signed = False; base = \"HEX\"; } a;"), tsdl_with_fields("u8 stream;"),
          tsdl_with_fields("u8\u00A0a\u00A0;"), tsdl_with_fields("enum : u8 { a = 300 } a;"),
          tsdl_with_fields("enum : u8 { a } t; variant <t> { u8 _a; } v;"), tsdl_with_fields("i8 n; u8 a[n];"),
          tsdl_with_fields("integer { size = 4; } a; integer { size = 4; byte_order = be; } b;")}) {
        const metadata::Metadata parsed = parse(text);
        EXPECT_EQ(event_count(parsed), 1) << text;
        EXPECT_THAT(parsed.problems,
                    testing::AllOf(testing::Not(IsEmpty()),
                                   testing::Each(testing::Field(&Problem::severity, Severity::violation))))
            << text;
    }
}

TEST(Tsdl, ABadEventCostsOnlyItself) {
    const metadata::Metadata parsed = parse(usual_metadata() + R"(
        event { id = 2; fields := struct { nothing a; }; };
        event { id = 3; fields := struct { u8 a; ;
        event { id = 4; name = kept; };
        event { id = 5; fields := stru)");
    ASSERT_EQ(event_count(parsed), 3);
    EXPECT_EQ(parsed.schema->streams[0].events[2].name, "kept");
}

TEST(Tsdl, ABadStreamIsNotGuessedAt) {
    for (const char* stream : {"stream { event.header := struct { nothing id; }; };", "strem { };"})
        EXPECT_EQ(parse(tsdl_prelude + stream + "event { };").schema, nullptr) << stream;
}

TEST(Packets, AreJoinedInEveryForm) {
    const std::string tsdl = usual_metadata(), ctf2 = ctf2_with_fields("[]");
    const std::string long_header{"\2\0\0\0\0\x60\1\0\0", 9};
    for (const auto& [bytes, text] :
         std::initializer_list<std::pair<std::string, std::string>>{{packetized(tsdl, 100, 0), tsdl},
                                                                    {packetized(tsdl, 7, 50), tsdl},
                                                                    {packetized(tsdl, tsdl.size(), 9), tsdl},
                                                                    {packetized(ctf2, 50, 3), ctf2},
                                                                    {packetized(ctf2, 50, 3, {"\2\0", 2}), ctf2},
                                                                    {packetized(ctf2, 50, 3, long_header), ctf2}}) {
        const metadata::Metadata parsed = parse(bytes);
        EXPECT_EQ(parsed.text, text);
        EXPECT_EQ(messages_of(parsed), "");
    }
    const metadata::Metadata cut = parse(packetized(tsdl, tsdl.size() - 30, 0).substr(0, tsdl.size() + 50));
    EXPECT_EQ(event_count(cut), 1);
    EXPECT_THAT(messages_of(cut),
                HasSubstr(fmt::format("metadata: byte {}: error: the file ends inside", tsdl.size() + 7)));
}

std::string ctf2_with_field(std::string_view type) {
    return ctf2_with_fields(
        fmt::format(R"([{{"name":"n","field-class":"u8"}},{{"name":"a","field-class":{}}}])", type));
}

TEST(Ctf2, ErrorsNameThePlaceAndTheCause) {
    expect_messages({
        {ctf2_with_field(R"({"type":"static-length-blob","length":8.5})"),
         "metadata:2:89: error: `length` must be a 64-bit integer, not a real number"},
        {ctf2_with_field(R"({"type":"static-length-blob","length":1,"length":2})"), "`length` is given twice"},
        {ctf2_with_field(R"({"type":"static-length-blob" "length":1})"), "metadata:2:89: error: invalid JSON"},
        {ctf2_with_field(R"({"type":"structur"})"), "did you mean `structure`?"},
        {ctf2_with_field(R"("u9")"), "the alias `u9` is not declared"},
        {ctf2_with_field(R"({"type":"structure","minimum-alignement":8})"),
         "warning: the property `minimum-alignement` is unknown here, so it is ignored; did you mean"},
        {ctf2_with_field(R"({"type":"structure","extensions":{"acme":{}}})"), "does not know the extensions of `acme`"},
        {ctf2_with_field(R"({"type":"dynamic-length-blob","length-field-location":{"path":[null,"n"]}})"),
         "goes above the root structure"},
        {ctf2_with_field(R"({"type":"optional","selector-field-location":{"path":["n"]},"field-class":"u8"})"),
         "needs `selector-field-ranges`"},
        {ctf2_with_field(
             R"({"type":"variant","selector-field-location":{"path":["n"]},"options":[{"selector-field-ranges":[[0,5]],"field-class":"u8"},)"
             R"({"selector-field-ranges":[[5,6]],"field-class":"u8"}]})"),
         "the selector value 5 chooses two options"},
    });
}

TEST(Ctf2, TheDraftDialectIsReadWithAViolation) {
    const metadata::Metadata parsed = parse(ctf2_with_fields(
        R"([{"name":"n","field-class":{"type":"variable-length-unsigned-enumeration","mappings":{"a":[[0,0]]},"user-attributes":{}}},)"
        R"({"name":"b","field-class":{"type":"dynamic-length-blob","length-field-location":["event-record-payload","n"]}}])",
        "\x1E"
        R"({"type":"clock-class","name":"c","frequency":1})"));
    EXPECT_EQ(event_count(parsed), 1);
    ASSERT_EQ(parsed.problems.size(), 1);
    EXPECT_EQ(parsed.problems[0].severity, Severity::violation);
    EXPECT_EQ(parsed.problems[0].repeats, 3);
}

TEST(Ctf2, ACutFragmentCostsOnlyItself) {
    const metadata::Metadata parsed = parse(ctf2_with_fields("[]") +
                                            "\x1E"
                                            R"({"type":"event-record-cl)");
    EXPECT_EQ(event_count(parsed), 1);
    EXPECT_THAT(messages_of(parsed), HasSubstr("error: invalid JSON"));
}

std::string repeated(std::string_view text, std::size_t count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

TEST(Limits, AreRefusedByName) {
    std::string doubling = tsdl_prelude + "typedef u8 t0;", chain = doubling;
    for (int i = 0; i < 60; ++i) doubling += fmt::format("typedef struct {{ t{0} a, b; }} t{1};", i, i + 1);
    for (int i = 0; i < 200; ++i) chain += fmt::format("typedef t{} t{}[1];", i, i + 1);
    expect_messages({
        {doubling + "event { fields := t60; };", fmt::format("over the limit of {} fields", limits::metadata_items)},
        {chain, "nesting is over the limit of 100 levels"},
        {tsdl_prelude + repeated("struct { ", 100'000), "nesting is over the limit"},
        {tsdl_with_fields("u8 a" + repeated("[1]", 100'000) + ";"), "nesting is over the limit"},
        {tsdl_with_fields(repeated("enum : integer { ", 100'000)), "nesting is over the limit"},
        {"\x1E{\"a\":" + repeated("[", 100'000), "nesting is over the limit"},
        {tsdl_with_fields("integer { size = 4097; } a;"), "over the limit of 4096 bits"},
        {std::string(limits::metadata_bytes + 1, ' '),
         fmt::format("over the limit of {} MiB", limits::metadata_bytes >> 20)},
        {std::string(limits::metadata_punctuation + 1, ';'), "commas, semicolons and brackets"},
        {tsdl_prelude + repeated("stream { };", limits::stream_classes + 1), "over the limit of 20000 stream classes"},
        {tsdl_with_fields("u8 " + repeated("(", 100'000)), "nesting is over the limit"},
    });
    EXPECT_THAT(messages_of(parse(tsdl_prelude + repeated("? ;", 5000))), HasSubstr("too many errors"));
    const std::string bad_alias = R"({"type":"field-class-alias","name":"a","field-class":"b"})";
    EXPECT_THAT(messages_of(parse(repeated(bad_alias, 5000))), HasSubstr("too many errors"));
}

TEST(Packets, HaveVersionsWithoutASign) {
    const std::string tsdl = usual_metadata();
    EXPECT_THAT(messages_of(parse(packetized(tsdl, tsdl.size() + 1, 0, "\1\xBB"))), HasSubstr("version 1.187"));
    EXPECT_THAT(messages_of(parse(packetized(tsdl, tsdl.size() + 1, 0, "\xEF\xBB"))), HasSubstr("older than CTF 1.8"));
}

}  // namespace
}  // namespace weft::test
