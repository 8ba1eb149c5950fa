// Selection::where.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <functional>

#include "reader/scripted_trace.hpp"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Numbers = std::vector<std::int64_t>;

Files messages() {
    return scripted_trace({{0, 10, "send", {{"n", 1}, {"peer", 3}, {"note", "halo north"}, {"context.tid", 7}}},
                           {1, 20, "send", {{"n", 2}, {"peer", -1}, {"note", "it's \"so\""}, {"context.tid", 8}}},
                           {0, 30, "receive", {{"n", 3}, {"peer", 3}, {"tid", 9}, {"context.tid", 7}}},
                           {1, 40, "idle", {{"n", 4}}}});
}

Files every_kind() {
    const auto event = [](int n, std::uint64_t big, std::uint32_t real, int state) {
        return std::string{Bytes{}.u8(n).u64(big).u32(real).u8(state).u8(2 * n).u8(n)} +
               std::string(n, static_cast<char>(n)) + std::string{state == 0 ? Bytes{}.text("x") : Bytes{}.u8(5)};
    };
    return {{"metadata", tsdl_with_fields("u8 n; u64 big; floating_point { exp_dig = 8; mant_dig = 24; } real;"
                                          "enum : u8 { idle, busy } state; struct { u8 x; } at; u8 size; u8 list[size];"
                                          "variant <state> { string idle; struct { u8 job; } busy; } what;")},
            {"s", event(1, ~0ULL, 0x3DCCCCCD, 0) + event(2, ~0ULL - 1, 0x7FC00000, 1)}};
}

Numbers chosen(const Files& files, const std::string& where) { return read(files, {.where = where}).numbers; }

std::string refusal(const Files& files, const std::string& where) {
    try {
        read(files, {.where = where});
    } catch (const std::logic_error& error) {
        return error.what();
    }
    return "accepted";
}

TEST(Where, ComparesFieldsContextsAndTheEventItself) {
    for (const auto& [where, numbers] : std::initializer_list<std::pair<const char*, Numbers>>{
             {"peer == 3", {1, 3}},
             {"peer<0", {2}},
             {"3 <= n", {3, 4}},
             {"peer == n", {3}},
             {"cpu_id = 1", {2, 4}},
             {"tid == 7", {1}},
             {"context.tid == 7", {1, 3}},
             {"has(fields.tid)", {3}},
             {"note ~ 'halo*'", {1}},
             {"note !~ 'halo*'", {2}},
             {R"(note == "it's \"so\"")", {2}},
             {"note > 'i'", {2}},
             {"n in (1, 0x4)", {1, 4}},
             {"peer not in (3)", {2}},
             {"event == 'send' and stream == 1", {2}},
             {"name ~ '*e*e'", {3}},
             {"event.ns >= 2e1 && file == 'cpu-0'", {3}},
             {"n == 1 or n == 2 and peer == 5", {1}},
             {"(n == 1 or n == 2) and peer == -1", {2}},
             {"NOT n == 1 AND\r\n\tnote == \u201Chalo north\u201D OR `n` <> 1.5 and !peer", {4}},
         }) {
        EXPECT_EQ(chosen(messages(), where), numbers) << where;
    }
}

TEST(Where, AComparisonWithAnAbsentFieldIsFalse) {
    EXPECT_THAT(chosen(messages(), "peer != 3"), ElementsAre(2));
    EXPECT_THAT(chosen(messages(), "not peer == 3"), ElementsAre(2, 4));
}

TEST(Where, ReachesEveryKindOfField) {
    for (const auto& [where, numbers] : std::initializer_list<std::pair<const char*, Numbers>>{
             {"big == 18_446_744_073_709_551_615", {1}},
             {"big > -1", {1, 2}},
             {"real == 0.1", {1}},
             {"real < 1 or real >= 1", {1}},
             {"state == 'busy'", {2}},
             {"'busy' != state", {1}},
             {"state ~ 'i*'", {1}},
             {"state", {2}},
             {"at.x == 4", {2}},
             {"list[0] == 1", {1}},
             {"list[1] >= 0", {2}},
             {"what == 'x'", {1}},
             {"what.job == 5", {2}},
             {"what.busy.job == 5", {2}},
             {"ns > 0 or ns <= 0", {}},
         }) {
        EXPECT_EQ(chosen(every_kind(), where), numbers) << where;
    }
}

TEST(Where, AMistakeIsAnErrorThatSaysWhatToDo) {
    EXPECT_EQ(refusal(messages(), "pear == 3"), "no event has a field `pear`; did you mean `peer`?");
    EXPECT_THAT(refusal(every_kind(), "at.y == 3"), HasSubstr("did you mean `at.x`?"));
    EXPECT_THAT(refusal(every_kind(), "state == 'bussy'"), HasSubstr("has no label `bussy`; did you mean `busy`?"));
    EXPECT_THAT(refusal(every_kind(), "list == 1"), HasSubstr("an array"));
    for (const auto& [where, cause] : std::initializer_list<std::pair<std::string, const char*>>{
             {"note == southern", "text goes in quotes"},
             {"note ~ halo*", "text goes in quotes"},
             {"note == 3", "`note` is text and `3` is a number"},
             {"peer ~ '3*'", "cannot be matched"},
             {"peer == 3x", "`3x` is not a number"},
             {"peer ==", "column 8 of `peer ==`: expected a field"},
             {"(peer == 3", "expected `)`, but found the end"},
             {"note == 'halo", "column 9 of `note == 'halo`: this quote is never closed"},
             {"peer == 3 peer", "expected a comparison, `and` or `or`"},
             {std::string(100'000, '('), "nested over 100 deep"},
         }) {
        EXPECT_THAT(refusal(messages(), where), HasSubstr(cause));
    }
}

TEST(Where, ANameThatMayNotMeanWhatWasMeantIsWarnedOf) {
    const Files files = scripted_trace(uneven_steps());
    EXPECT_THAT(read(files, {.where = "name == 'step'"}).problems, IsEmpty());
    EXPECT_THAT(read(files, {.where = "name == 'region_exit'"}).messages, HasSubstr("`event.name`"));
    EXPECT_THAT(read(files, {.where = "event == 'region_exti'"}).messages, HasSubstr("did you mean `region_exit`?"));
}

// What is decided for a whole class must be what would be found for each event.
TEST(Where, AgreesWithTheSameLogicInCpp) {
    using Check = std::function<bool(const EventView&)>;
    const auto peer = [](const EventView& event) { return event.find("peer") ? event["peer"].as<int>() : 0; };
    const std::vector<std::pair<std::string, Check>> atoms = {
        {"peer == 3", [&](const EventView& event) { return peer(event) == 3; }},
        {"has(note)", [](const EventView& event) { return event.name() == "send"; }},
        {"event == 'idle'", [](const EventView& event) { return event.name() == "idle"; }},
        {"n > 2", [](const EventView& event) { return event["n"].as<int>() > 2; }},
        {"1 == 1", [](const EventView& /*event*/) { return true; }}};
    const std::function<std::pair<std::string, Check>(int)> make = [&](int depth) -> std::pair<std::string, Check> {
        const int shape = depth == 0 ? 0 : *rc::gen::element(0, 1, 2, 3);
        if (shape == 0) return atoms[*rc::gen::element(0, 1, 2, 3, 4)];
        const auto a = make(depth - 1), b = make(depth - 1);
        if (shape == 1) return {"not " + a.first, [a](const EventView& event) { return !a.second(event); }};
        return {"(" + a.first + (shape == 2 ? " and " : " or ") + b.first + ")", [=](const EventView& event) {
                    return shape == 2 ? a.second(event) && b.second(event) : a.second(event) || b.second(event);
                }};
    };
    const SampleTrace trace{messages()};
    Reader reader{trace.path()};
    EXPECT_TRUE(rc::check([&] {
        const auto [where, test] = make(4);
        Numbers expected;
        reader.select({});
        for (const EventView& event : reader) {
            if (test(event)) expected.push_back(event["n"].as<int>());
        }
        reader.select({.where = where});
        RC_ASSERT(read_rest(reader).numbers == expected);
    }));
}

}  // namespace
}  // namespace weft::test
