// Python, the viewer's index, Perfetto's own trace processor and the statistics, on the same seeded random runs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>
#include <sstream>

#include "analysis/results/totals.hpp"
#include "analysis/simulated_job.hpp"
#include "analysis/simulated_machine.hpp"
#include "output/perfetto/trace_processor.hpp"
#include "support/programs.hpp"
#include "viewer/index/indexer.hpp"

namespace weft::test {
namespace {

// Each is TRACK|NAME|BEGIN|END|DEPTH.
using Spans = std::multiset<std::string>;

struct Case {
    std::filesystem::path trace;
    std::int64_t begin_ns = 0, end_ns = 0;

    Reader open() const {
        Reader reader{trace};
        reader.select({.begin_ns = begin_ns, .end_ns = end_ns});
        return reader;
    }
};

Spans lines_of(const std::string& text) {
    Spans spans;
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) spans.insert(line);
    return spans;
}

std::string python_prints(const Case& run_case, const std::string& script) {
    const Outcome python = run({"weft-python", "-c",
                                "import collections, sys, weft\n"
                                "spans = weft.open(sys.argv[1]).spans(begin=int(sys.argv[2]), end=int(sys.argv[3]))\n" +
                                    script,
                                run_case.trace, std::to_string(run_case.begin_ns), std::to_string(run_case.end_ns)});
    EXPECT_EQ(python.status, 0) << python.err;
    return python.out;
}

Spans in_python(const Case& run_case) {
    return lines_of(python_prints(
        run_case, "for s in spans: print(s.track, s.name, s.begin_ns, s.begin_ns + s.duration_ns, s.depth, sep='|')"));
}

Spans in_viewer(const Case& run_case) {
    Reader reader = run_case.open();
    viewer::Index index;
    viewer::Indexer indexer{reader, {}, index};
    indexer.run(2);
    Spans spans;
    for (const viewer::LaneId lane : index.lane_order()) {
        const std::vector<viewer::Row>& rows = index.lanes[lane].rows;
        for (std::size_t depth = 0; depth < rows.size(); ++depth) {
            const auto add = [&](const viewer::Item& item) {
                spans.insert(fmt::format("{}|{}|{}|{}|{}", index.track(lane).name,
                                         index.labels[viewer::label_of(item.value)].text,
                                         index.origin_ns + item.when.begin, index.origin_ns + item.when.end, depth));
            };
            rows[depth].closed.visit({0, viewer::last_position}, std::nullopt, add, [](const viewer::Cluster&) {});
        }
    }
    return spans;
}

// Perfetto does not tell an instant from a span of no length.
Spans in_perfetto(const Case& run_case) {
    const TemporaryFolder folder;
    const Outcome exported =
        run({weft_command, "convert", "--to", "perfetto", "--begin", fmt::format("{}ns", run_case.begin_ns), "--end",
             fmt::format("{}ns", run_case.end_ns), "-w", folder / "out", run_case.trace});
    EXPECT_EQ(exported.status, 0) << exported.err;
    return lines_of(
        ask_perfetto(folder / "out", {"select track.name, slice.name, ts, ts + dur, depth from slice "
                                      "join track on track_id = track.id where dur != 0 and category is null"})
            .at(0));
}

void expect_the_same_totals(const Case& run_case) {
    Reader reader = run_case.open();
    Spans totals;
    for (const analysis::SpanTotals& span : analysis::add_up(reader, {}).spans) {
        for (const auto& [owner, times] : span.balance.by_owner)
            totals.insert(fmt::format("{}|{}|{}", owner, span.name.text, times.exclusive_ns));
    }
    EXPECT_EQ(totals, lines_of(python_prints(run_case,
                                             "sums = collections.Counter()\n"
                                             "for s in spans: sums[s.owner, s.name] += s.exclusive_ns\n"
                                             "for key, ns in sums.items(): print(*key, ns, sep='|')")));
}

Spans without_the_empty(Spans spans) {
    const std::regex ends_where_it_begins{R"(\|(\d+)\|\1\|\d+$)"};
    std::erase_if(spans, [&](const std::string& line) { return std::regex_search(line, ends_where_it_begins); });
    return spans;
}

struct Consumers : testing::Test {
    void SetUp() override {
        if (has_trace_processor() && is_installed("weft-python")) return;
        ASSERT_EQ(std::getenv("CI"), nullptr) << "Perfetto's trace processor or Python is missing";
        GTEST_SKIP() << "Perfetto's trace processor or Python is missing; scripts/test installs them";
    }

    static Spans agree_on(const Case& run_case) {
        Spans spans = in_python(run_case);
        EXPECT_GT(spans.size(), 10);
        EXPECT_EQ(in_viewer(run_case), spans);
        EXPECT_EQ(in_perfetto(run_case), without_the_empty(spans));
        expect_the_same_totals(run_case);
        return spans;
    }
};

TEST_F(Consumers, AgreeOnEachSpanOfARandomMachine) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
        SCOPED_TRACE(seed);
        const SimulatedMachine machine{seed, 400};
        const SampleTrace trace{machine.files()};
        const auto last_ns = static_cast<std::int64_t>(machine.last_ns());
        agree_on({trace.path(), last_ns / 3, 2 * last_ns / 3});
        const Spans spans = agree_on({trace.path(), 0, last_ns});
        for (const SimulatedMachine::Call& call : machine.calls) {
            EXPECT_THAT(spans, testing::Contains(testing::EndsWith(
                                   fmt::format("t{0} [{0}]|{1}|{2}|{3}|{4}", call.thread, call.path.back(),
                                               call.begin_ns, call.end_ns, call.path.size() - 1))));
        }
    }
}

TEST_F(Consumers, AgreeOnEachSpanOfARandomJob) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
        SCOPED_TRACE(seed);
        const SampleTrace trace{scripted_trace(SimulatedJob{seed, 300}.events, true)};
        agree_on({trace.path(), 0, 1'000'000});
        agree_on({trace.path(), 1005, 2005});
    }
}

}  // namespace
}  // namespace weft::test
