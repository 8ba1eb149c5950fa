#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>

#include "reader/pass.hpp"
#include "reader/scripted_job.hpp"
#include "viewer/insights/insight_finder.hpp"
#include "viewer/scene/scene.hpp"
#include "viewer/scene/svg.hpp"
#include "viewer/server/answers.hpp"

namespace weft::viewer {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Reader selected(const SampleTrace& trace, const Selection& selection) {
    Reader reader{trace.path()};
    reader.select(selection);
    return reader;
}

struct Indexed {
    explicit Indexed(const Files& files, const Selection& selection = {}, unsigned jobs = 2)
        : trace(files), reader(selected(trace, selection)) {
        indexer.run(jobs);
    }

    Scene scene(Interval range, std::uint32_t columns, bool is_compact = false) const {
        return compose(index, {range, columns, index.lane_order(), is_compact});
    }
    // Such as `step 0-65`, in columns.
    std::vector<std::string> texts(const std::vector<Box>& boxes) const {
        std::vector<std::string> found;
        found.reserve(boxes.size());
        for (const Box& box : boxes) {
            found.push_back(index.labels[box.label].text + ' ' + std::to_string(box.left / Box::parts) + '-' +
                            std::to_string(box.right / Box::parts));
        }
        return found;
    }
    // In the times of the trace.
    std::vector<Interval> damage(std::size_t place) const {
        std::vector<Interval> found;
        const auto origin = static_cast<Position>(index.origin_ns);
        for (const Loss& loss : index.lanes[index.lane_order().at(place)].losses) {
            if (loss.is_damage) found.push_back({origin + loss.when.begin, origin + loss.when.end});
        }
        return found;
    }

    SampleTrace trace;
    Reader reader;
    Index index;
    Indexer indexer{reader, {}, index};
};

// Three streams of three files each, with equal times in all of them, and an unknown event in one packet.
Files long_trace() {
    Files files{{"metadata", usual_metadata()}};
    for (std::uint64_t stream = 0; stream < 3; ++stream) {
        for (std::uint32_t number = 0; number < 30; ++number) {
            UsualPacket packet{.stream = stream, .sequence = number};
            for (std::uint32_t n = 500 * number; n < 500 * (number + 1); ++n) {
                const bool is_unknown = stream == 1 && n == 9100;
                packet.events.push_back({n * (stream + 1) / 2, n, static_cast<std::uint16_t>(is_unknown ? 99 : n % 2)});
            }
            files["stream-" + std::to_string(stream) + '-' + std::to_string(number / 10)] += packet;
        }
    }
    return files;
}

TEST(Scene, HasEachSpanAtItsDepth) {
    const Indexed steps{scripted_trace(uneven_steps(), true)};
    const Scene scene = steps.scene({0, 2'000'000}, 200);
    ASSERT_EQ(scene.lanes.size(), 3);
    EXPECT_THAT(steps.texts(scene.lanes[2].rows.at(0)), ElementsAre("step 0-65", "step 100-165"));
    EXPECT_THAT(steps.texts(scene.lanes[2].rows.at(1)),
                ElementsAre("compute 1-61", "wait 61-64", "compute 101-161", "wait 161-164"));
}

TEST(Scene, ShowsWhatBeganLongBeforeAViewOfNanoseconds) {
    const Indexed steps{scripted_trace(uneven_steps(), true)};
    const Scene scene = steps.scene({309'993, 310'003}, 1000);
    EXPECT_THAT(steps.texts(scene.lanes[0].rows.at(0)), ElementsAre("step -1-1001"));
    EXPECT_THAT(steps.texts(scene.lanes[0].rows.at(1)), ElementsAre("compute -1-700", "wait 700-1001"));
}

TEST(Scene, ACompactLaneHasTheInnermostSpan) {
    const Indexed steps{scripted_trace(uneven_steps(), true)};
    const Scene scene = steps.scene({0, 1'000'000}, 10, true);
    const auto letters = [](std::size_t count, std::string_view name) {
        return std::string(count, static_cast<char>(LaneScene::first_color + color_of(name)));
    };
    // The second step begins on the right edge.
    EXPECT_EQ(scene.lanes[0].strip.substr(0, 9), letters(3, "compute") + letters(4, "wait") + "  ");
    EXPECT_EQ(scene.lanes[2].strip.substr(0, 9), letters(6, "compute") + letters(1, "wait") + "  ");
}

TEST(Scene, ALargeViewHasEachLaneInItsPlace) {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t rank = 0; rank < 100; ++rank) {
        const char* const name = rank < 30 ? "few" : "many";
        events.push_back({rank, 0, "region_enter", {{"name", name}}});
        events.push_back({rank, 10 * rank + 5, "region_exit", {{"name", name}}});
    }
    const Indexed indexed{scripted_trace(events, true)};
    const Scene scene = indexed.scene({0, 30'000}, 3000, true);
    for (std::size_t rank = 0; rank < 100; ++rank)
        EXPECT_EQ(scene.lanes.at(rank).strip.find(LaneScene::idle), rank + 1);
    ASSERT_EQ(scene.legend.size(), 2);
    EXPECT_EQ(indexed.index.labels[scene.legend[0]].text, "many");
}

TEST(Scene, ThinsArrowsThatWouldBeABlot) {
    ScriptedJob job;
    for (std::uint64_t i = 0; i < 100; ++i) job.send(0, 100 * i, 1, 0).receive(1, 100 * i, 100 * i + 50, 0, 0);
    const Indexed indexed{job.files()};
    const Scene near = indexed.scene({0, 10'000}, 2000), far = indexed.scene({0, 10'000}, 160);
    EXPECT_EQ(near.arrows.size(), 100);
    EXPECT_FALSE(near.hides_arrows);
    EXPECT_EQ(far.arrows.size(), 10);
    EXPECT_TRUE(far.hides_arrows);
}

TEST(Scene, ALaneThatIsSeldomBusyIsFaint) {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t ns = 0; ns < 1'000'000; ns += 2000) {
        events.push_back({0, ns, "region_enter", {{"name", "brief"}}});
        events.push_back({0, ns + 8, "region_exit", {{"name", "brief"}}});
    }
    const Indexed indexed{scripted_trace(events, true)};
    const Scene scene = indexed.scene({0, 1'000'000}, 1000);
    EXPECT_THAT(scene.lanes.at(0).rows.at(0),
                testing::AllOf(testing::Not(IsEmpty()), testing::Each(testing::Field(&Box::style, 1))));
    const LaneScene compact = indexed.scene({0, 1'000'000}, 1000, true).lanes.at(0);
    for (std::size_t column = 0; column < 1000; ++column)
        EXPECT_EQ(compact.fill.at(column), compact.strip[column] == LaneScene::idle ? '8' : '1');
}

TEST(Palette, TellsApartTheCallsOfAHaloExchange) {
    std::set<Color> colors;
    for (const char* call : {"Send", "Recv", "Isend", "Irecv", "Wait", "Sendrecv", "Allreduce", "Barrier", "Bcast"})
        colors.insert(color_of(std::string{"MPI_"} + call));
    EXPECT_EQ(colors.size(), 9);
}

TEST(Index, SortsNumbersInNamesAsNumbers) {
    std::vector<std::string> names{"rank 10", "rank 9 b", "rank", "rank 9 a", "cpu 100"};
    std::ranges::sort(names, {}, [](const std::string& name) { return natural_key(name); });
    EXPECT_THAT(names, ElementsAre("cpu 100", "rank", "rank 9 a", "rank 9 b", "rank 10"));
}

TEST(Plot, HasTheExtentOfAnyRange) {
    Plot plot;
    const auto value_of = [](Position step) { return static_cast<double>(step * 7919 % 1009); };
    for (Position step = 0; step < 1000; ++step) plot.add({{10 * step, 10 * step + 10}, value_of(step)});
    for (Position begin = 0; begin < 10'000; begin += 370) {
        for (Position end = begin + 1; end <= 10'000; end += 433) {
            Plot::Extent expected;
            for (Position step = begin / 10; 10 * step < end; ++step)
                expected.include({value_of(step), value_of(step)});
            const Plot::Extent found = plot.extent({begin, end});
            ASSERT_EQ(std::pair(found.least, found.most), std::pair(expected.least, expected.most));
        }
    }
    EXPECT_EQ(plot.at(20).value_or(Plot::Value{}).value, value_of(2));
    EXPECT_FALSE(plot.at(10'001));
}

// In milliseconds, by lane.
std::vector<std::string> times_in(const Index& index, Series LaneInsights::*series) {
    std::vector<std::string> lanes;
    for (const LaneId id : index.lane_order()) {
        std::string& text = lanes.emplace_back();
        visit_items(index.insights_of(id).*series, {0, last_position}, [&](const Item& item) {
            text += std::to_string(item.when.begin / 1'000'000) + '-' + std::to_string(item.when.end / 1'000'000) + ' ';
        });
    }
    return lanes;
}

TEST(Insights, HaveTheWaitsAndTheCriticalPath) {
    Indexed job{late_rank().files()};
    add_insights_for_picture(job.reader, {}, 2, job.index);
    EXPECT_THAT(times_in(job.index, &LaneInsights::waits), ElementsAre("20-70 81-90 ", "", "34-90 "));
    EXPECT_THAT(times_in(job.index, &LaneInsights::critical), ElementsAre("90-110 ", "10-90 ", ""));
    EXPECT_TRUE(job.index.lanes[0].marks.empty());
}

TEST(Insights, DrawNoCriticalPathThatTheSelectionHasBroken) {
    Indexed job{late_rank().files(), {.stream_files = {"rank-0", "rank-2"}}};
    add_insights_for_picture(job.reader, {}, 2, job.index);
    EXPECT_THAT(times_in(job.index, &LaneInsights::waits), ElementsAre("20-70 81-90 ", "34-90 "));
    EXPECT_THAT(times_in(job.index, &LaneInsights::critical), ElementsAre("", ""));
}

TEST(Index, ShowsALossThatOutlastsTheRange) {
    std::vector<ScriptedEvent> events = uneven_steps();
    const auto is_lost = [](const ScriptedEvent& event) {
        return event.stream == 1 && event.ns > 1'100'000 && event.ns < 2'600'000;
    };
    std::erase_if(events, is_lost);
    std::ranges::find_if(events, [](const ScriptedEvent& event) {
        return event.stream == 1 && event.ns >= 2'600'000;
    })->discarded_before = 5;
    const Indexed indexed{scripted_trace(events, true), {.begin_ns = 1'400'000, .end_ns = 2'100'000}};
    const Scene scene = indexed.scene({400'000, 1'100'000}, 70);
    ASSERT_EQ(scene.lanes.size(), 3);
    ASSERT_EQ(scene.lanes[1].losses.size(), 1);
    EXPECT_EQ(scene.lanes[1].losses[0].loss.when, (Interval{400'000, 1'100'000}));
}

TEST(Index, CountsSpansThatAreTooDeepAndMarksThoseWithoutAnEnd) {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t depth = 0; depth < 70; ++depth) events.push_back({0, depth, "region_enter", {{"name", "f"}}});
    const Indexed indexed{scripted_trace(events)};
    EXPECT_EQ(indexed.index.lanes.at(0).spans_too_deep, 6);
    const Scene scene = indexed.scene({0, 100}, 100);
    ASSERT_EQ(scene.lanes.at(0).rows.size(), Lane::most_rows);
    EXPECT_EQ(scene.lanes[0].rows[0].at(0).style, Box::incomplete_span);
}

TEST(Index, PutsEachKindOfDamageBetweenTheEventsAroundIt) {
    const auto damage_in = [](const std::string& bytes) {
        const Indexed indexed{{{"metadata", usual_metadata()}, {"a", bytes}, {"b", usual_stream(1)}}};
        EXPECT_THAT(indexed.damage(1), IsEmpty());
        return indexed.damage(0);
    };
    const std::string whole = usual_stream(0);
    constexpr std::size_t packet = 256, third_event = UsualPacket::head_bytes + 2 * UsualPacket::event_bytes;
    EXPECT_THAT(damage_in(whole), IsEmpty());
    EXPECT_THAT(damage_in(overwritten(whole, packet + third_event, Bytes{}.u16(99))), ElementsAre(Interval{110, 200}));
    EXPECT_THAT(damage_in(overwritten(whole, packet, std::string(packet, 'x'))), ElementsAre(Interval{30, 200}));
    EXPECT_THAT(damage_in(whole.substr(0, 2 * packet + third_event + 3)), ElementsAre(Interval{210, 231}));
}

TEST(Index, ShowsMoreDamageThanTheReaderLists) {
    std::string bytes = usual_stream(0, 100);
    for (std::size_t packet = 0; packet < 100; ++packet)
        bytes = overwritten(bytes, 256 * packet + UsualPacket::head_bytes + UsualPacket::event_bytes, Bytes{}.u16(99));
    EXPECT_EQ((Indexed{{{"metadata", usual_metadata()}, {"a", bytes}}}.damage(0).size()), 100);
}

TEST(Index, LeavesOutAndCountsEventsWithoutATimeBesideAClock) {
    const Indexed indexed{{{"timed/metadata", usual_metadata()},
                           {"timed/a", usual_stream(0)},
                           {"untimed/metadata", tsdl_with_fields("u8 n;")},
                           {"untimed/a", "12345"}}};
    ASSERT_EQ(indexed.index.lane_order().size(), 1);
    EXPECT_EQ(indexed.index.lane_name(indexed.index.lane_order()[0]), "timed: a");
    EXPECT_THAT(draw_svg(indexed.index, "both"), HasSubstr("17 events over 230 ns; 5 without a time are left out"));
}

TEST(Replay, GivesTheReadersEventsFromAnywhere) {
    for (const Selection& selection :
         {Selection{}, Selection{.begin_ns = 900, .end_ns = 20'000, .where = "n != 7000"}}) {
        Indexed indexed{long_trace(), selection};
        ASSERT_GT(indexed.index.stretches.size(), 3);
        using Seen = std::tuple<std::string_view, std::uint64_t, Int128>;
        std::vector<Seen> all;
        Reader again = selected(indexed.trace, selection);
        for (const EventView& event : again) all.emplace_back(event.file(), event.offset_bytes(), *event.wide_ns());
        ASSERT_EQ(all.size(), indexed.index.events);
        const std::size_t problems = indexed.reader.problems().size();

        for (const std::uint64_t from : {0UL, 8191UL, 8192UL, 20'000UL, all.size() - 1}) {
            Replay replay{indexed.reader, indexed.index, [] {}, {0, last_position}, "", from};
            std::uint64_t number = from;
            for (; const auto event = replay.next(Replay::Deadline::max()); ++number) {
                const Seen seen{event->view->file(), event->view->offset_bytes(),
                                indexed.index.origin_ns + event->position};
                ASSERT_TRUE(event->number == number && seen == all.at(number)) << number << " from " << from;
                ASSERT_EQ(indexed.index.track(event->lane).stream_index, event->view->stream_index());
            }
            EXPECT_EQ(number, all.size());
        }
        EXPECT_EQ(indexed.reader.problems().size(), problems);
    }
}

// Slices grow wide over the sparse start, so that one takes in the whole burst.
TEST(Index, ABurstIsCutIntoStretchesAndLosesNoMark) {
    Files files{{"metadata", usual_metadata()}};
    for (std::uint64_t stream = 0; stream < 4; ++stream) {
        UsualPacket packet{.stream = stream};
        for (std::uint32_t n = 0; n < 10'000; ++n)
            packet.events.push_back({n < 500 ? 1'000'000 * std::uint64_t{n} : 499'000'000 + std::uint64_t{n}, n});
        files[std::to_string(stream)] = packet;
    }
    const Indexed indexed{files};
    const Index& index = indexed.index;
    ASSERT_EQ(index.events, 40'000);
    for (std::size_t i = 0; i < index.stretches.size(); ++i) {
        const std::uint64_t end = i + 1 < index.stretches.size() ? index.stretches[i + 1].first : index.events;
        EXPECT_LE(end - index.stretches[i].first, 8192 * 3 / 2);
    }
    for (const Lane& lane : index.lanes) {
        std::size_t marks = 0;
        lane.marks.visit(
            {0, last_position}, std::nullopt, [&](const Item& /*item*/) { ++marks; },
            [](const Cluster& /*several*/) {});
        EXPECT_EQ(marks, 10'000);
    }
}

// Messages are in flight across the ends of slices, and a burst takes several stretches.
TEST(Index, HasEveryMessageForAnyNumberOfJobs) {
    ScriptedJob job;
    std::vector<Interval> expected;
    for (std::uint64_t i = 0; i < 4000; ++i) {
        const std::uint64_t ns = i < 200 ? 100'000 * i : 20'000'000 + 10 * i, latency = i < 199 ? 90'000 : 5;
        job.send(0, ns, 1, 0).receive(1, ns + 1, ns + latency, 0, 0);
        expected.push_back({ns, ns + latency});
    }
    for (const unsigned jobs : {1, 2}) {
        const Indexed indexed{job.files(), {}, jobs};
        const std::vector<LaneId> lanes = indexed.index.lane_order();
        const auto arrows = indexed.index.messages.find({0, last_position}, {true, true}, expected.size());
        ASSERT_TRUE(arrows);
        std::vector<Interval> found;
        for (const Arrow& arrow : *arrows) {
            if (arrow.from == lanes.at(0) && arrow.to == lanes.at(1)) found.push_back(arrow.when());
        }
        EXPECT_TRUE(found == expected) << jobs;
        EXPECT_GT(indexed.index.stretches.size(), 2);
    }
}

TEST(Replay, AddsNoProblems) {
    Indexed indexed{long_trace(), {.events = {"tick"}}};
    const std::size_t problems = indexed.reader.problems().size();
    Search search{indexed.reader, indexed.index, [] {}, R"(event.name == "tack")"};
    search.advance(Replay::Deadline::max());
    EXPECT_EQ(search.searched(), indexed.index.events);
    EXPECT_EQ(indexed.reader.problems().size(), problems);
}

TEST(Replay, GoesOnAfterADeadline) {
    Indexed indexed{long_trace()};
    Search search{indexed.reader, indexed.index, [] {}, "n == 14999"};
    int steps = 0;
    for (; search.searched() < indexed.index.events; ++steps) search.advance(Replay::Deadline::min());
    EXPECT_GT(steps, 5);
    EXPECT_EQ(search.matches(), 3);
}

TEST(Replay, SurvivesFilesThatHaveShrunk) {
    Indexed indexed{long_trace()};
    for (const StreamInfo& stream : indexed.reader.streams()) {
        for (const std::string& file : stream.files) std::filesystem::resize_file(indexed.trace / file, 100);
    }
    Replay replay{indexed.reader, indexed.index, [] {}, {0, last_position}, "", 20'000};
    while (const auto event = replay.next(Replay::Deadline::max())) EXPECT_LT(event->number, indexed.index.events);
    EXPECT_TRUE(replay.is_at_end());
}

TEST(Session, AnswersWhileItIndexes) {
    const SampleTrace trace{long_trace()};
    Reader reader = selected(trace, {});
    const std::thread::id indexing = std::this_thread::get_id();
    std::optional<Session> session;
    std::future<std::string> early;
    const auto ask = [&] {
        const Query::Parameters view{{"begin", "0"}, {"end", "22500"}, {"columns", "10"}, {"lanes", "0"}};
        return answer_summary(*session, Query{view}) + answer_scene(*session, Query{view});
    };
    // The indexer lingers at each pause until the questions are answered.
    const auto linger = [&] {
        if (std::this_thread::get_id() != indexing || session->index().events == 0) return false;
        if (!early.valid()) early = std::async(std::launch::async, ask);
        early.wait_for(std::chrono::milliseconds{200});
        return false;
    };
    session.emplace(reader, Source{{trace.path()}}, linger);
    session->build_index([](std::uint64_t /*events*/) {});
    const std::string answers = early.get();
    EXPECT_THAT(answers, HasSubstr(R"("done":false)"));
    EXPECT_THAT(answers, HasSubstr(R"("end":"22498")"));
    EXPECT_THAT(answers, HasSubstr(R"("marks":[0,)"));
    EXPECT_THAT(ask(), HasSubstr(R"("done":true)"));
}

}  // namespace
}  // namespace weft::viewer
