// Every kind of field and name comes back as it was recorded.

#include <list>

#include "writer/events.hpp"

namespace shop {

enum class Colour : std::uint8_t { red, green, blue };
enum class Unlabelled : std::int16_t { minus_two = -2 };
struct Point {
    float x, y;
};
struct Shape {
    char name[4];
    Colour colour;
    std::vector<Point> corners;
    std::string description() const { return "a description that is too long to be kept in place"; }
};
struct Metres {
    double value;
};

}  // namespace shop

template <>
struct weft::Codec<shop::Colour>
    : Enum<shop::Colour, Label<"red", shop::Colour::red>, Label<"cold", shop::Colour::green, shop::Colour::blue>> {};
template <>
struct weft::Codec<shop::Point> : Struct<Part<"x", &shop::Point::x>, Part<"y", &shop::Point::y>> {};
template <>
struct weft::Codec<shop::Shape>
    : Struct<Part<"name", &shop::Shape::name>, Part<"colour", &shop::Shape::colour>,
             Part<"corners", &shop::Shape::corners>, Part<"description", &shop::Shape::description, std::string>> {};
template <>
struct weft::Codec<shop::Metres> : As<double, &shop::Metres::value> {};

extern "C" void record_from_c(weft_stream* stream);

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Version = TraceOptions::Version;

struct Fields : WriterTest, testing::WithParamInterface<Version> {
    // What Babeltrace shows for one event with one field of type T.
    template <class T>
    std::string shown(const auto& argument) {
        const std::filesystem::path own = scratch / std::to_string(traces++);
        EXPECT_TRUE((Trace{own, {.version = GetParam()}}.record<Event<"e", Field<"v", T>>>(argument)));
        const std::string fields = read_trace(own).at(0).fields;
        return fields.substr(2, fields.size() - 4);
    }
    static std::string by_version(const char* ctf1_8, const char* ctf2) {
        return GetParam() == Version::ctf2 ? ctf2 : ctf1_8;
    }

    int traces = 0;
};
INSTANTIATE_TEST_SUITE_P(, Fields, testing::Values(Version::ctf1_8, Version::ctf2),
                         [](const auto& test) { return test.param == Version::ctf2 ? "Ctf2" : "Ctf1_8"; });

TEST_P(Fields, Numbers) {
    EXPECT_EQ(shown<std::int8_t>(-128), "v = -128");
    EXPECT_EQ(shown<std::uint64_t>(UINT64_MAX), "v = 18446744073709551615");
    EXPECT_EQ(shown<float>(1.5), "v = 1.5");
    EXPECT_EQ(shown<double>(3), "v = 3");
    EXPECT_EQ(shown<Hex<std::uint16_t>>(0xBEEF), "v = 0xBEEF");
    EXPECT_EQ(shown<const void*>(nullptr), "v = 0x0");
    EXPECT_EQ(shown<bool>(true), by_version(R"(v = ( "true" : container = 1 ))", "v = true"));
}

TEST_P(Fields, Enumerations) {
    EXPECT_EQ(shown<shop::Colour>(shop::Colour::blue), R"(v = ( "cold" : container = 2 ))");
    EXPECT_EQ(shown<shop::Unlabelled>(shop::Unlabelled::minus_two), "v = -2");
    EXPECT_EQ((shown<Enum<int, Label<"a \"b\"", -5, -1>, Label<"a \"b\"", 7>>>(7)),
              R"(v = ( "a \"b\"" : container = 7 ))");
    EXPECT_EQ((shown<Enum<std::uint64_t, Label<"none", UINT64_MAX>>>(1)), "v = 1");
}

TEST_P(Fields, Text) {
    EXPECT_EQ(shown<std::string_view>(std::string{"größe"}), R"(v = "größe")");
    EXPECT_EQ(shown<std::string>(std::string_view{"ends\0here", 9}), R"(v = "ends")");
    EXPECT_EQ(shown<const char*>(static_cast<const char*>(nullptr)), R"(v = "")");
    EXPECT_EQ(shown<Utf8>("größe"), R"(v_length = 7, v = "größe")");
    EXPECT_EQ(shown<Blob>(std::array<std::uint8_t, 2>{1, 0xAB}),
              by_version("v_length = 2, v = [ [0] = 0x1, [1] = 0xAB ]", "v_length = 2, v = { 01 ab }"));
}

TEST_P(Fields, StringsOfEveryShortLength) {
    const Trace trace{folder, {.version = GetParam()}};
    std::vector<std::string> expected;
    for (std::string text; text.size() < 20; text += static_cast<char>('a' + text.size())) {
        trace.record<Event<"e", Field<"v", std::string>>>(text);
        expected.push_back("e { v = \"" + text + "\" }");
    }
    EXPECT_EQ(texts(read_trace(folder)), expected);
}

TEST_P(Fields, ArraysAndSequences) {
    const int pair[] = {1, 2};
    EXPECT_EQ((shown<std::array<int, 2>>(pair)), "v = [ [0] = 1, [1] = 2 ]");
    EXPECT_EQ(shown<std::span<const double>>(std::list{1, 2}), "v_length = 2, v = [ [0] = 1, [1] = 2 ]");
    EXPECT_EQ(shown<std::vector<int>>(std::vector<int>{}), "v_length = 0, v = [ ]");
    EXPECT_EQ(shown<std::vector<std::string>>(std::array{"a", "b"}), R"(v_length = 2, v = [ [0] = "a", [1] = "b" ])");
    EXPECT_EQ(shown<std::vector<std::vector<int>>>(std::vector<std::vector<int>>{{7}}),
              "v_length = 1, v = [ [0] = { items_length = 1, items = [ [0] = 7 ] } ]");
    EXPECT_THAT(shown<std::vector<bool>>(std::vector{false, true}), HasSubstr("true"));
}

TEST_P(Fields, TypesOfTheUser) {
    EXPECT_EQ(shown<shop::Metres>(shop::Metres{2.5}), "v = 2.5");
    EXPECT_EQ(shown<shop::Shape>(shop::Shape{{'f', 'u', 'l', 'l'}, shop::Colour::red, {{1, 2}}}),
              R"(v = { name = "full", colour = ( "red" : container = 0 ), corners_length = 1, )"
              R"(corners = [ [0] = { x = 1, y = 2 } ], )"
              R"(description = "a description that is too long to be kept in place" })");
}

TEST_P(Fields, ALengthGivesWayToAFieldOfItsName) {
    using Clash = Event<"e", Field<"v", Utf8>, Field<"v_length", int>>;
    Trace{folder, {.version = GetParam()}}.record<Clash>("a", 9);
    EXPECT_THAT(texts(read_trace(folder)), ElementsAre(R"(e { v_length_ = 1, v = "a", v_length = 9 })"));
}

TEST_P(Fields, Names) {
    using Keywords = Event<"event", Field<"stream", int>, Field<"event", int>, Field<"struct", int>, Field<"Bool", int>,
                           Field<"_a", int>, Field<"a", int>, Field<"id", int>, Field<"timestamp", int>>;
    using Odd = Event<"\"größe\" \\ */ };", Field<"größe \"", int>>;
    const Trace trace{folder, {.version = GetParam()}};
    trace.record<Keywords>(1, 2, 3, 4, 5, 6, 7, 8);
    trace.record<Odd>(1);
    trace.record<Event<"empty">>();
    EXPECT_THAT(
        texts(read_trace(folder)),
        ElementsAre("event { stream = 1, event = 2, struct = 3, Bool = 4, _a = 5, a = 6, id = 7, timestamp = 8 }",
                    "\"größe\" \\ */ }; { " + by_version("gr_xC3_xB6_xC3_x9Fe_x20_x22", "größe \"") + " = 1 }",
                    "empty { }"));
}

TEST_P(Fields, ANameCannotForgeAClass) {
    const std::string forgery = "\nevent {\n    id = 0;\n\x1e{\"type\": \"event-record-class\", \"id\": 0";
    in_child([&] { Trace{folder, {.version = GetParam()}}.record(count_named(forgery), {1}); });
    in_child([&] { Trace{folder, {.version = GetParam()}}.record(count_named("next"), {2}); });
    const Outcome printed = run({"babeltrace21", folder});
    EXPECT_THAT(printed.out, testing::AllOf(HasSubstr(forgery + ": "), HasSubstr(" next: "), HasSubstr("{ n = 2 }")));
}

static_assert(Codec<char>::type.kind == WEFT_KIND_SIGNED, "on every processor");

TEST_P(Fields, FromC) {
    const Trace trace{folder, {.version = GetParam()}};
    record_from_c(trace.stream(0).handle());
    EXPECT_THAT(
        texts(read_trace(folder)),
        ElementsAre("region_enter { name = \"from C\" }", "c:empty { }",
                    "c:scalars { a = -1, b = 18446744073709551615, c = 0xFF, d = 0.5, e = 0x0, f = " +
                        by_version(R"(( "true" : container = 1 ))", "true") +
                        R"(, g = ( "busy" : container = 2 ), h = ( "busy" : container = 0x3 ) })",
                    R"(c:lists { note = "halo", none = "", text_length = 2, text = "é", at = [ [0] = 1, [1] = 2 ], )"
                    "some_length = 1, some = [ [0] = 7 ], data_length = 0, data = " +
                        by_version("[ ]", "{ }") + " }",
                    "c:user { where = { x = 3, y = 4 } }", "region_exit { name = \"from C\" }", "c:empty { }"));
}

using Dynamic = WriterTest;

TEST_F(Dynamic, WrongDeclarationsAreRefused) {
    const DynamicType number = DynamicType::of<std::uint8_t>();
    DynamicType deep = number;
    DynamicType wide = number;
    for (int i = 0; i < 40; ++i) deep = DynamicType::sequence(deep);
    for (int i = 0; i < 15; ++i) wide = DynamicType::structure({{"a", wide}, {"b", wide}, {"c", wide}, {"d", wide}});
    const std::vector<std::pair<std::vector<DynamicField>, std::string>> cases = {
        {{{"a", number}, {"a", number}}, R"(event "e" has two fields named "a")"},
        {{{"", number}}, "has a field without a name"},
        {{{"a", DynamicType::structure({{"b", DynamicType::array(number, 0)}})}},
         R"(field "a"."b" needs at least one)"},
        {{{"a", DynamicType::structure({})}}, "needs at least one member"},
        {{{"a", DynamicType::enumeration(number, {{"big", 256}})}}, R"(no such values as those of the label "big")"},
        {{{"a", DynamicType::enumeration(DynamicType::of<float>(), {{"x", 1}})}}, "is no integer"},
        {{{"a", deep}}, "nested more than 16 deep"},
        {{{"a", wide}}, "past the limit of 10000 fields"}};
    for (const auto& wrong : cases) EXPECT_THAT([&] { DynamicEvent("e", wrong.first); }, IsRefusedWith(wrong.second));
    EXPECT_THAT([] { DynamicEvent("", {}); }, IsRefusedWith("needs a name"));
}

TEST_F(Dynamic, WrongValuesAreRefusedAndToldOnce) {
    const std::string told = in_child([&] {
        const DynamicEvent event{"e",
                                 {{"small", DynamicType::of<std::uint8_t>()}, {"pair", DynamicType::of<int[2]>()}}};
        const Trace trace{folder};
        EXPECT_FALSE(trace.record(event, {256, {1, 2}}));
        EXPECT_FALSE(trace.record(event, {-1, {1, 2}}));
        EXPECT_FALSE(trace.record(event, {1.5, {1, 2}}));
        EXPECT_FALSE(trace.record(event, {"1", {1, 2}}));
        EXPECT_FALSE(trace.record(event, {1, {1, 2, 3}}));
        EXPECT_FALSE(trace.record(event, {1}));
        EXPECT_TRUE(trace.record(event, {255, {1, 2}}));
    });
    EXPECT_THAT(told,
                testing::EndsWith("the event \"e\" was refused: the value for \"small\" does not suit its type\n"));
    EXPECT_EQ(count_lines(told), 1);
    EXPECT_THAT(texts(read_trace(folder, {.has_drops = true})),
                ElementsAre("e { small = 255, pair = [ [0] = 1, [1] = 2 ] }"));
    EXPECT_EQ(audit(folder).events_discarded, 6);
}

}  // namespace
}  // namespace weft::test
