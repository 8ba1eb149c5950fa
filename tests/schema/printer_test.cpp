// The spelling of names. That readers take the printed metadata is shown by the writer's tests.

#include "schema/printer.hpp"

#include <gmock/gmock.h>

#include "schema/spelling.hpp"

namespace weft {
namespace {

using testing::ElementsAre;

EventClass event_with(const std::vector<std::string>& names, const FieldClass& type) {
    EventClass event{.name = "e", .payload = FieldClass{}};
    for (const std::string& name : names) event.payload->members.push_back({name, type});
    return event;
}

std::vector<std::string> declared(const std::vector<std::string>& names) {
    const std::string text =
        tsdl_printer.event(event_with(names, {.kind = FieldKind::string, .extent = Extent::self_delimiting}), 0);
    std::vector<std::string> found;
    for (std::size_t at = 0; (at = text.find("string ", at)) != std::string::npos;) {
        at += std::string_view{"string "}.size();
        found.push_back(text.substr(at, text.find(';', at) - at));
    }
    return found;
}

TEST(Tsdl, FieldNamesGetAnUnderscore) {
    EXPECT_THAT(declared({"peer", "stream", "_x", "1st"}), ElementsAre("_peer", "_stream", "__x", "_1st"));
}

TEST(Tsdl, OtherBytesAreEscapedWithoutAmbiguity) {
    EXPECT_THAT(declared({"a b", "é", "a_x20b", "max_xy"}),
                ElementsAre("_a_x20b", "__xC3_xA9", "_a_x5Fx20b", "_max_xy"));
}

TEST(Tsdl, ANameStaysBareWhereAnUnderscoreWouldBreakIt) {
    EXPECT_THAT(declared({"Bool", "_a", "a", "vtid"}), ElementsAre("Bool", "__a", "a", "vtid"));
}

TEST(Tsdl, ANameThatCanBeNeitherGetsASuffix) {
    EXPECT_THAT(declared({"_int", "int", "__a", "_a"}), ElementsAre("__int", "_int_x00", "___a", "__a_x00"));
}

TEST(Tsdl, EnvironmentNamesAreIdentifiers) {
    EXPECT_EQ(tsdl_printer.environment_entry({"git.hash", "a\"\n"}), "    git_x2Ehash = \"a\\\"\\012\";\n");
    EXPECT_EQ(tsdl_printer.environment_entry({"clock", -3}), "    _x63lock = -3;\n");
}

TEST(Json, StringsAreValidWhateverTheBytes) {
    EXPECT_EQ(json_string("\"\\\x1e é 😀"), R"("\"\\\u001E é 😀")");
    EXPECT_EQ(json_string("\xE9"), "\"é\"");
    EXPECT_EQ(valid_utf8("\xC0\x80"), "\u00C0\u0080");            // too long a form
    EXPECT_EQ(valid_utf8("\xED\xA0\x80"), "\u00ED\u00A0\u0080");  // a surrogate
    EXPECT_EQ(valid_utf8("\xE2\x82"), "\u00E2\u0082");            // cut short
}

TEST(Printers, RefuseWhatTheyCannotPrint) {
    const EventClass event = event_with({"v"}, {.kind = FieldKind::signed_integer, .extent = Extent::self_delimiting});
    EXPECT_THROW(tsdl_printer.event(event, 0), std::invalid_argument);
    EXPECT_THROW(json_printer.event(event, 0), std::invalid_argument);
}

}  // namespace
}  // namespace weft
