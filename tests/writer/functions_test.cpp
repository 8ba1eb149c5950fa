// Which calls function tracing records, counts or leaves out. Babeltrace reads the traces, and nm gives the names.

#include <sstream>

#include "writer/helpers.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Pair;
using Words = std::vector<std::string>;

// Traced and counted.
using Calls = std::pair<std::int64_t, std::int64_t>;

std::string text_of(const Printed& event, const std::string& member) {
    const std::size_t start = event.fields.find(member + " = \"") + member.size() + 4;
    return event.fields.substr(start, event.fields.find('"', start) - start);
}

std::map<std::int64_t, std::string> symbols_of(const std::string& path, std::int64_t base) {
    std::istringstream table{run({"nm", "--defined-only", path}).out};
    std::map<std::int64_t, std::string> symbols;
    for (std::string address, kind, name; table >> address >> kind >> name;) {
        if (!name.starts_with('$')) symbols[base + std::stoll(address, nullptr, 16)] = name;
    }
    return symbols;
}

struct Functions : WriterTest {
    // By symbol. It expects each thread's frames to nest.
    std::map<std::string, Calls> calls_in(const Words& scene, Words command = {}) {
        fs::remove_all(folder);
        command.insert(command.begin(), "env");
        command.insert(command.end(), {program("counting"), folder});
        command.insert(command.end(), scene.begin(), scene.end());
        outcome = run(command);
        std::map<std::int64_t, std::map<std::int64_t, std::string>> symbols;  // by process
        std::map<std::int64_t, std::vector<std::int64_t>> stacks;
        std::map<std::string, Calls> calls;
        by_thread.clear();
        for (const Printed& event : read_with({"babeltrace21", folder})) {
            if (event.name == "object_loaded") {
                const std::string path = text_of(event, "path");
                if (path.find("writer_counting") == std::string::npos) continue;
                build_ids[path] = text_of(event, "build_id");
                for (const auto& [address, name] : symbols_of(path, event["base"]))
                    symbols[event["pid"]][address] = name;
                continue;
            }
            std::vector<std::int64_t>& stack = stacks[event["vtid"]];
            auto& [traced, counted] = calls[symbols[event["pid"]][event["addr"]]];
            if (event.name == "func_count") {
                counted += event["count"];
                by_thread[event["vtid"]] += event["count"];
            } else if (event.name == "func_entry") {
                ++traced;
                ++by_thread[event["vtid"]];
                stack.push_back(event["addr"]);
            } else if (!stack.empty() && stack.back() == event["addr"]) {
                stack.pop_back();
            } else {
                ADD_FAILURE() << "an exit without its entry: " << event.text();
            }
        }
        EXPECT_THAT(stacks, testing::Each(Pair(testing::_, testing::IsEmpty())));
        return calls;
    }

    auto calls_of_threads() const {
        std::vector<std::int64_t> totals;
        for (const auto& entry : by_thread) totals.push_back(entry.second);
        return totals;
    }

    Outcome outcome;
    std::map<std::int64_t, std::int64_t> by_thread;
    std::map<std::string, std::string> build_ids;
};

const std::string grid_at = "_ZN4grid2atIiEET_S1_";

TEST_F(Functions, OnlyThoseThatAreTinyAndFrequentAreCounted) {
    EXPECT_THAT(calls_in({"kinds"}),
                ElementsAre(Pair(grid_at, Calls{1, 0}), Pair("branch", Calls{1000, 7191}), Pair("rare", Calls{3000, 0}),
                            Pair("slow", Calls{3000, 0}), Pair(HasSubstr("tiny"), Calls{1000, 4000})));
    EXPECT_EQ(outcome.err, "");
    for (const char* variable : {"WEFT_FUNCTION_COUNTING= Off", "WEFT_EVENTS=-func_count"})
        EXPECT_THAT(calls_in({"stop"}, {variable}), ElementsAre(Pair(HasSubstr("tiny"), Calls{5000, 0}))) << variable;
    EXPECT_THAT(calls_in({"stop"}, {"WEFT_FUNCTION_COUNTING=of"}), ElementsAre(Pair(testing::_, Calls{1000, 4000})));
    EXPECT_THAT(outcome.err, HasSubstr("expected on or off"));
}

// Two end, one follows those, and one is still there at exit.
TEST_F(Functions, EachThreadHasAllItsCalls) {
    EXPECT_THAT(calls_in({"threads"}), ElementsAre(Pair(HasSubstr("tiny"), Calls{3001, 17'000})));
    EXPECT_THAT(calls_of_threads(), testing::UnorderedElementsAre(1, 5000, 5000, 5000, 5000));
}

TEST_F(Functions, AChildCountsOnlyItsOwnCalls) {
    EXPECT_THAT(calls_in({"fork"}), ElementsAre(Pair(HasSubstr("tiny"), Calls{1000, 4307})));
    EXPECT_THAT(calls_of_threads(), testing::UnorderedElementsAre(5007, 300));
}

TEST_F(Functions, AKilledProcessHasMostOfItsCounts) {
    const auto most = testing::AllOf(testing::Ge(99'000 * 8 / 9), testing::Le(99'000));
    EXPECT_THAT(calls_in({"kill"}), ElementsAre(Pair(HasSubstr("tiny"), Pair(1000, most))));
}

TEST_F(Functions, PatternsChooseByName) {
    const auto with = [&](const std::string& patterns) {
        return calls_in({"kinds"}, {"WEFT_FUNCTION_NAMES=" + patterns});
    };
    EXPECT_THAT(with("tiny, grid::*"), ElementsAre(Key(grid_at), Key(HasSubstr("tiny"))));
    EXPECT_THAT(with("-*r*, -SLOW, *(int)"), ElementsAre(Key(grid_at), Key(HasSubstr("tiny"))));
    EXPECT_EQ(outcome.err, "");
    EXPECT_THAT(with("no_such_function"), testing::IsEmpty());
    EXPECT_THAT(outcome.err, HasSubstr("no function matches \"no_such_function\""));
}

// As a rule, each gets the addresses of the one before.
TEST_F(Functions, OfLibrariesThatComeAndGoStayApart) {
    const std::string first = program("counting_first.so"), second = program("counting_second.so");
    const Words scene{"plugins", first, second, first};
    auto calls = calls_in(scene);
    EXPECT_THAT(calls, ElementsAre(Key("first"), Pair("second", Calls{1000, 3000})));
    EXPECT_EQ(calls["first"].first + calls["first"].second, 8000);
    EXPECT_THAT(calls_in(scene, {"WEFT_FUNCTION_NAMES=-first"}), ElementsAre(Pair("second", Calls{1000, 3000})));
    EXPECT_THAT(run({"readelf", "--notes", first}).out, HasSubstr("Build ID: " + build_ids.at(first) + "\n"));
    EXPECT_EQ(build_ids.at(second), "");
}

}  // namespace
}  // namespace weft::test
