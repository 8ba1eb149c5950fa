// Many classes and large events: the metadata grows at a cost in proportion, and the reader takes all that is written.

#include <unistd.h>

#include <csignal>
#include <list>
#include <random>

#include "support/text.hpp"
#include "writer/events.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Type = DynamicType;
using Version = TraceOptions::Version;

struct Classes : WriterTest, testing::WithParamInterface<Version> {
    Trace open() const { return Trace{folder, {.version = GetParam()}}; }
};
INSTANTIATE_TEST_SUITE_P(, Classes, testing::Values(Version::ctf1_8, Version::ctf2),
                         [](const auto& test) { return test.param == Version::ctf2 ? "Ctf2" : "Ctf18"; });

std::vector<DynamicField> fields_of(int count, const Type& type, const std::string& prefix = "f") {
    std::vector<DynamicField> fields;
    fields.reserve(count);
    for (int i = 0; i < count; ++i) fields.push_back({prefix + std::to_string(i), type});
    return fields;
}

// Each event has the name of its class in its only number.
void expect_right_names(const std::vector<Printed>& events) {
    for (const Printed& event : events) ASSERT_EQ(event.name, "class " + std::to_string(event["n"]));
}

TEST_P(Classes, DeclaredOneAtATimeAreWrittenAFewTimesEach) {
    constexpr int count = 1500;
    in_child([&] {
        const Trace trace = open();
        for (int n = 0; n < count; ++n) ASSERT_TRUE(trace.record(count_named("class " + std::to_string(n)), {n}));
        const std::string traffic = read_file("/proc/self/io");
        for (const char* counter : {"rchar: ", "wchar: "})
            EXPECT_LT(number_after(traffic, counter), 6 * fs::file_size(folder / "metadata")) << counter;
    });
    EXPECT_LT(std::distance(fs::directory_iterator{folder / ".weft"}, {}), 100);
    const std::vector<Printed> events = read_trace(folder);
    EXPECT_EQ(values(events, "n"), count_from(0, count));
    expect_right_names(events);
}

// Appending takes turns with replacing, which an environment entry or a class of over a page calls for.
TEST_P(Classes, OfManyProcessesGetOneIdEachThoughSomeAreKilled) {
    constexpr int processes = 12, rounds = 150;
    std::list<Child> children;
    for (int process = 0; process < processes; ++process) {
        children.emplace_back([&, process] {
            const Trace trace = open();
            const Stream stream = trace.stream(process);
            std::mt19937 random(process);
            for (int round = 0; round < rounds; ++round) {
                if (process % 2 == 1 && round == 5 * process) {
                    std::signal(SIGALRM, [](int) { raise(SIGKILL); });
                    ualarm(static_cast<useconds_t>(1 + random() % 2000), 0);
                }
                const int n = round % 3 == 0 ? round : 1000 * process + round;
                ASSERT_TRUE(stream.record(count_named("class " + std::to_string(n)), {n}));
                if (round % 50 != 4 * process) continue;
                const Trace again{folder, {.version = GetParam(), .environment = {{"entry" + std::to_string(n), n}}}};
                DynamicEvent{"large " + std::to_string(n), fields_of(60, Type::of<double>())};
            }
        });
    }
    for (const Child& child : children) EXPECT_THAT(child.wait().status, testing::AnyOf(0, 128 + SIGKILL));
    const std::vector<Printed> events = read_trace(folder);
    EXPECT_GE(events.size(), processes / 2 * rounds);
    expect_right_names(events);
    const std::string metadata = read_file(folder / "metadata");
    for (int n = 0; n < rounds; n += 3) {
        const std::string name = "\"class " + std::to_string(n) + "\"";
        EXPECT_EQ(metadata.find(name), metadata.rfind(name)) << name;
    }
}

#ifdef WEFT_HAS_COMMAND
std::string checked(const fs::path& folder) {
    const Outcome outcome = run({weft_command, "check", "--strict", folder});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
}

TEST_P(Classes, WithAsManyLengthsAsFieldsAreRead) {
    in_child([&] {
        const std::vector<DynamicValue> texts(2000, "text");
        EXPECT_TRUE(open().record(DynamicEvent{"texts", fields_of(2000, Type::of<Utf8>())}, texts));
    });
    EXPECT_THAT(checked(folder), HasSubstr("Read 1 event"));
}

// The rest takes the reader gigabytes under a sanitizer.
#ifndef __SANITIZE_ADDRESS__
TEST_P(Classes, FiftyThousandOfTenFieldsAreRead) {
    in_child([&] {
        const std::vector<DynamicField> fields = fields_of(10, Type::of<std::int32_t>());
        std::vector<DynamicEvent> classes;
        for (int n = 0; n < 50'000; ++n) classes.emplace_back("class " + std::to_string(n), fields);
        const Trace trace = open();
        for (const DynamicEvent& event : classes) ASSERT_TRUE(trace.record(event, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
    });
    EXPECT_THAT(checked(folder), HasSubstr("Read 50,000 events"));
}

TEST_P(Classes, PastTheReadersLimitsAreRefusedAndTheirEventsCounted) {
    // Each is dear to the reader in another way.
    std::vector<weft_label> labels;
    std::list<std::string> names;
    for (int i = 0; i < 20'000; ++i) labels.push_back({names.emplace_back(std::to_string(i)).c_str(), i, i});
    const weft_type string{.kind = WEFT_KIND_STRING}, row{.kind = WEFT_KIND_ARRAY, .length = 1, .element = &string};
    const weft_type labelled{
        .kind = WEFT_KIND_SIGNED, .length = 32, .labels = labels.data(), .label_count = labels.size()};
    const weft_value text{WEFT_VALUE_BYTES, 0, {.data = ""}}, in_row{WEFT_VALUE_LIST, 1, {.data = &text}};
    struct Shape {
        weft_type type;
        weft_value value;
        int fields, classes;
        std::size_t name_bytes;
    };
    for (const Shape& shape :
         {Shape{{.kind = WEFT_KIND_ARRAY, .length = 1, .element = &row},
                {WEFT_VALUE_LIST, 1, {.data = &in_row}},
                1000,
                700,
                1},
          Shape{labelled, {WEFT_VALUE_SIGNED}, 1, 110, 1}, Shape{string, text, 100, 140, 10'000}}) {
        fs::remove_all(folder);
        auto& written = shared<std::size_t>();
        const std::string told = in_child([&] {
            std::vector<weft_field> fields;
            for (int i = 0; i < shape.fields; ++i)
                fields.push_back(
                    {names.emplace_back(std::string(shape.name_bytes, 'f') + std::to_string(i)).c_str(), shape.type});
            std::vector<weft_event*> classes;
            for (int n = 0; n < shape.classes; ++n) {
                const std::string name = std::to_string(n);
                const weft_event description{name.c_str(), fields.data(), static_cast<std::uint32_t>(fields.size())};
                classes.push_back(weft_declare(&description, nullptr));
            }
            const Stream stream = open().stream(0);
            const std::vector<weft_value> all(fields.size(), shape.value);
            for (weft_event* event : classes)
                written += weft_record_values(stream.handle(), event, all.data(), all.size(), nullptr) ? 1 : 0;
        });
        EXPECT_THAT(told, HasSubstr("the metadata is at its limit"));
        EXPECT_GT(written, 0);
        EXPECT_THAT(checked(folder), HasSubstr("Read " + std::to_string(written) + " events"));
        EXPECT_EQ(written + audit(folder).events_discarded, shape.classes);
    }
}

using LargeEvents = WriterTest;

TEST_F(LargeEvents, OfMillionsOfStringsAreRead) {
    using Words = Event<"words", Field<"all", std::vector<std::string_view>>>;
    in_child([&] { EXPECT_TRUE(Trace{folder}.record<Words>(std::vector<std::string_view>(12'000'000, "a"))); });
    EXPECT_THAT(checked(folder), HasSubstr("Read 1 event"));
}

TEST_F(LargeEvents, ThatTheReaderCouldNotIndexAreRefused) {
    using Cell = std::array<std::array<std::array<std::string_view, 1>, 1>, 1>;
    using Cells = Event<"cells", Field<"all", std::vector<Cell>>>;
    const std::string told = in_child([&] {
        const Trace trace{folder};
        EXPECT_TRUE(trace.record<Cells>(std::vector<Cell>(4'000'000)));
        EXPECT_FALSE(trace.record<Cells>(std::vector<Cell>(4'300'000)));
    });
    EXPECT_THAT(told, HasSubstr("too large for so many arrays within arrays"));
    EXPECT_THAT(checked(folder), HasSubstr("Read 1 event"));
    EXPECT_EQ(audit(folder).events_discarded, 1);
}
#endif
#endif

}  // namespace
}  // namespace weft::test
