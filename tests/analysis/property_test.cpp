// The timeline against simulators that know the truth, on seeded random runs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "analysis/results/totals.hpp"
#include "analysis/simulated_job.hpp"
#include "analysis/simulated_machine.hpp"
#include "inspect/stats.hpp"

namespace weft::test {
namespace {

using namespace analysis;
using Figures = std::map<std::string, std::int64_t>;

constexpr std::uint64_t seeds = 25;

// All that has to add up over ranges, but for what is 0.
Figures figures_of(Reader& reader, const Selection& selection) {
    reader.select(selection);
    const Totals totals = add_up(reader, {});
    Figures figures;
    const auto add = [&](const std::string& name, Int128 value) {
        if (value != 0) figures[name] += static_cast<std::int64_t>(value);
    };
    std::vector<std::string> path;
    for (const TreeNode& node : totals.tree) {
        path.resize(node.depth);
        path.push_back(node.name);
        add(fmt::format("calls of {}", fmt::join(path, "/")), node.times.calls);
        add(fmt::format("time in {}", fmt::join(path, "/")), node.times.inclusive_ns);
    }
    for (const SpanTotals& span : totals.spans) {
        if (span.name.kind == SpanKind::running) continue;
        add("inclusive " + span.name.text, span.times.inclusive_ns);
        add("exclusive " + span.name.text, span.times.exclusive_ns);
    }
    for (const ThreadTotals& thread : totals.threads) {
        add("running " + thread.name, thread.running_ns.value());
        add("ready " + thread.name, thread.ready_ns.value());
        add("blocked " + thread.name, thread.blocked_ns.value());
    }
    for (const JobTotals& job : totals.jobs) {
        for (const RankTotals& rank : job.ranks) {
            for (const auto& [name, ns] : {std::pair{"run", rank.run_ns},
                                           {"mpi", rank.mpi_ns},
                                           {"wait", rank.wait_ns()},
                                           {"caused", rank.caused_ns}})
                add(fmt::format("{} of {}", name, rank.number), ns);
        }
        add("messages", job.messages);
        add("matched", job.matched);
        add("unmatched", job.unmatched_sends + job.unmatched_receives + job.pending_receives);
    }
    return figures;
}

// Nanosecond by nanosecond. A range ends where no event is, so that each call begins in one range only.
Figures true_figures(const SimulatedMachine& machine, std::uint64_t begin_ns, std::uint64_t end_ns) {
    Figures figures;
    for (const SimulatedMachine::Call& call : machine.calls) {
        if (begin_ns <= call.begin_ns && call.begin_ns <= end_ns)
            ++figures[fmt::format("calls of {}", fmt::join(call.path, "/"))];
    }
    for (std::int64_t thread = 1; thread <= SimulatedMachine::threads; ++thread) {
        for (std::uint64_t ns = begin_ns; ns < end_ns; ++ns) {
            std::vector<std::string> deepest;
            for (const SimulatedMachine::Call& call : machine.calls) {
                if (call.thread != thread || ns < call.begin_ns || ns >= call.end_ns) continue;
                ++figures[fmt::format("time in {}", fmt::join(call.path, "/"))];
                if (call.path.size() > deepest.size()) deepest = call.path;
            }
            for (const std::string& name : std::set<std::string>{deepest.begin(), deepest.end()})
                ++figures["inclusive " + name];
            if (!deepest.empty()) ++figures["exclusive " + deepest.back()];
        }
        for (const auto& [name, state] : {std::pair{"running", SimulatedMachine::running},
                                          {"ready", SimulatedMachine::ready},
                                          {"blocked", SimulatedMachine::blocked}}) {
            if (const std::uint64_t ns = machine.time_in(thread, state, begin_ns, end_ns))
                figures[fmt::format("{} t{}", name, thread)] = static_cast<std::int64_t>(ns);
        }
    }
    return figures;
}

TEST(RandomMachines, GiveTheTrueFiguresInAnyRange) {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        const SimulatedMachine machine{seed, 300};
        const SampleTrace trace{machine.files()};
        Reader reader{trace.path()};
        ASSERT_EQ(figures_of(reader, {}), true_figures(machine, 0, machine.last_ns())) << seed;
        EXPECT_THAT(reader.problems(), testing::IsEmpty());
        std::mt19937_64 random{seed};
        for (int round = 0; round < 3; ++round) {
            const std::uint64_t begin_ns = random() % machine.last_ns(),
                                end_ns = begin_ns + random() % (machine.last_ns() - begin_ns);
            ASSERT_EQ(figures_of(reader, {.begin_ns = begin_ns, .end_ns = end_ns}),
                      true_figures(machine, begin_ns, end_ns))
                << seed;
        }
    }
}

TEST(RandomMachines, AConditionOnTheThreadChoosesAllThatIsItsOwn) {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        const SampleTrace trace{SimulatedMachine{seed, 300}.files()};
        Reader reader{trace.path()};
        pass_of(reader).find_owners_with(make_owner_finder);
        Figures sum;
        for (std::int64_t thread = 1; thread <= SimulatedMachine::threads; ++thread) {
            const std::string where =
                fmt::format(thread % 2 == 0 ? fmt::runtime("thread.id == {}")
                                            : fmt::runtime(R"(thread.name == "t{}" and host == "box")"),
                            thread);
            for (const auto& [name, value] : figures_of(reader, {.where = where})) {
                EXPECT_TRUE(!name.starts_with("running") || name == fmt::format("running t{}", thread)) << name;
                sum[name] += value;
            }
        }
        ASSERT_EQ(sum, figures_of(reader, {})) << seed;
    }
}

// LTTng counts a run of lost events in the packet before it, and other tracers in the one after.
std::vector<ScriptedEvent> with_losses(const std::vector<ScriptedEvent>& events, std::uint64_t seed, bool is_lttng) {
    std::mt19937_64 random{seed};
    std::map<std::uint64_t, std::uint64_t> to_lose, lost;
    std::map<std::uint64_t, std::size_t> lasts, latest_kept;
    for (std::size_t i = 0; i < events.size(); ++i) lasts[events[i].stream] = i;
    std::vector<ScriptedEvent> kept;
    for (std::size_t i = 0; i < events.size(); ++i) {
        const std::uint64_t stream = events[i].stream;
        if (random() % 150 == 0 && latest_kept.contains(stream)) to_lose[stream] = 1 + random() % 20;
        if (to_lose[stream] != 0 && (is_lttng || i != lasts[stream])) {
            --to_lose[stream];
            ++(is_lttng ? kept[latest_kept[stream]].discarded_before : lost[stream]);
        } else {
            latest_kept[stream] = kept.size();
            kept.emplace_back(events[i]).discarded_before = std::exchange(lost[stream], 0);
        }
    }
    return kept;
}

struct Collector : Sink {
    explicit Collector(const Files& files) : trace(files), reader(trace.path()) {
        timeline.run([](const EventView& /*event*/, bool /*is_edge*/) {});
    }
    void closed(const Span& span, const EventView* /*event*/) override { spans.push_back(span); }
    void state_ended(const ThreadState& state) override { states.push_back(state); }
    void matched(const Message& message) override { messages.emplace(message.sent.ns, message.received.ns); }

    SampleTrace trace;
    Reader reader;
    std::vector<Span> spans;
    std::vector<ThreadState> states;
    std::set<std::pair<std::int64_t, std::int64_t>> messages;
    Timeline timeline{pass_of(reader), {}, *this, {.waits = true}};
};

TEST(RandomMachines, AfterLossesEveryTimeThatIsGivenIsTrue) {
    std::size_t found = 0, all = 0;
    for (std::uint64_t seed = 0; seed < 4 * seeds; ++seed) {
        SimulatedMachine machine{seed, 1000};
        machine.kernel = with_losses(machine.kernel, seed, true);
        machine.user = with_losses(machine.user, seed + 1, true);
        const Collector timeline{machine.files()};
        const auto is_throughout = [&](ThreadId thread, SimulatedMachine::State state, Range times) {
            const auto begin_ns = static_cast<std::uint64_t>(times.low),
                       end_ns = static_cast<std::uint64_t>(times.high);
            return machine.time_in(timeline.timeline.threads()[thread].id.value(), state, begin_ns, end_ns) ==
                   end_ns - begin_ns;
        };
        for (const Span& span : timeline.spans) {
            const SpanName& name = timeline.timeline.names()[span.name];
            if (!span.has_time()) continue;
            const bool is_true =
                name.kind == SpanKind::running
                    ? is_throughout(static_cast<ThreadId>(span.key), SimulatedMachine::running,
                                    {span.begin_ns, span.end_ns})
                    : std::any_of(machine.calls.begin(), machine.calls.end(), [&](const SimulatedMachine::Call& call) {
                          return call.begin_ns == span.begin_ns && call.end_ns == span.end_ns &&
                                 call.path.back() == name.text;
                      });
            ASSERT_TRUE(is_true) << fmt::format("seed {}: {} {}-{}", seed, name.text, span.begin_ns, span.end_ns);
            found += name.kind != SpanKind::running ? 1 : 0;
        }
        for (const ThreadState& state : timeline.states) {
            ASSERT_TRUE(is_throughout(
                state.thread,
                state.kind == ThreadState::Kind::ready ? SimulatedMachine::ready : SimulatedMachine::blocked,
                state.times))
                << fmt::format("seed {}: {}-{}", seed, state.times.low, state.times.high);
        }
        all += machine.calls.size();
    }
    EXPECT_GT(found, all / 3);
}

TEST(RandomJobs, RangesAndStreamsAddUpToTheWhole) {
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        const SampleTrace trace{scripted_trace(SimulatedJob{seed, 300}.events, true)};
        Reader reader{trace.path()};
        const Figures whole = figures_of(reader, {});
        ASSERT_GT(whole.at("wait of 2"), 0);
        Figures of_ranges, of_streams;
        std::mt19937_64 random{seed};
        // No event's time ends in 5.
        for (Int128 begin_ns = -5, end_ns = 0; begin_ns < 4000; begin_ns = end_ns) {
            end_ns = begin_ns + 10 * (1 + random() % 80);
            for (const auto& [name, value] : figures_of(reader, {.begin_ns = begin_ns, .end_ns = end_ns}))
                of_ranges[name] += value;
        }
        for (int rank = 0; rank < 3; ++rank) {
            for (const auto& [name, value] : figures_of(reader, {.stream_ids = {{rank, rank}}}))
                of_streams[name] += value;
        }
        ASSERT_EQ(figures_of(reader, {.where = "rank == 1"}), figures_of(reader, {.stream_ids = {{1, 1}}})) << seed;
        ASSERT_EQ(of_ranges, whole) << seed;
        ASSERT_EQ(of_streams, whole) << seed;
    }
}

// The first is read stream by stream, and the second in the order of time.
TEST(RandomJobs, TheSpansOfARangeAreTheSameWithoutTheMessages) {
    for (std::uint64_t seed = 0; seed < 4 * seeds; ++seed) {
        std::vector<ScriptedEvent> events = SimulatedJob{seed, 300}.events;
        if (seed % 2 == 1) events = with_losses(events, seed, false);
        if (seed % 3 == 0)
            std::erase_if(events, [](const ScriptedEvent& event) { return event.stream == 1 && event.ns > 900; });
        const SampleTrace trace{scripted_trace(events, true)};
        Reader reader{trace.path()};
        std::mt19937_64 random{seed};
        const Int128 begin_ns = random() % 3000, end_ns = begin_ns + random() % 1500;
        const auto json_of = [&](const TotalsOptions& options) {
            reader.select({.begin_ns = begin_ns, .end_ns = end_ns});
            Totals totals = add_up(reader, {}, options);
            totals.jobs.clear();
            totals.flows.clear();
            return inspect::stats_json(totals);
        };
        ASSERT_EQ(json_of({.part = TotalsOptions::Part::spans, .jobs = 1 + static_cast<unsigned>(seed % 4 / 2)}),
                  json_of({}))
            << seed;
    }
}

TEST(RandomJobs, AfterLossesEveryMessageThatIsPairedIsPairedAsBefore) {
    for (const bool has_numbers : {true, false}) {
        std::size_t found = 0, all = 0;
        for (std::uint64_t seed = 0; seed < 4 * seeds; ++seed) {
            const SimulatedJob job{seed, 600, has_numbers};
            ASSERT_EQ(Collector{scripted_trace(job.events, true)}.messages, job.messages) << seed;
            const Collector timeline{scripted_trace(with_losses(job.events, seed, false), true)};
            ASSERT_TRUE(std::includes(job.messages.begin(), job.messages.end(), timeline.messages.begin(),
                                      timeline.messages.end()))
                << seed;
            found += timeline.messages.size();
            all += job.messages.size();
        }
        EXPECT_GT(found, has_numbers ? all * 2 / 3 : all / 20);
    }
}

}  // namespace
}  // namespace weft::test
