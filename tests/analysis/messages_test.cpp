// Messages and waits, on traces whose answers are known by construction.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "analysis/results/totals.hpp"
#include "inspect/check.hpp"
#include "inspect/findings.hpp"
#include "inspect/stats.hpp"
#include "reader/scripted_job.hpp"

namespace weft::test {
namespace {

using namespace analysis;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;
using Job = ScriptedJob;

constexpr int any = -1;

struct MessageListing : Sink {
    explicit MessageListing(const Job& job, const Selection& selection = {}, std::size_t most_in_flight = 1000) {
        const SampleTrace trace{job.files()};
        Reader reader{trace.path()};
        reader.select(selection);
        Timeline timeline{pass_of(reader), {}, *this, {.waits = true, .most_in_flight = most_in_flight}};
        timeline.run([](const EventView& /*event*/, bool /*is_edge*/) {});
        for (const Problem& problem : reader.problems()) problems += to_string(problem) + '\n';
    }
    void matched(const Message& message) override {
        messages.push_back(fmt::format("{}@{} to {}@{}", message.sent.stream_index, message.sent.ns,
                                       message.received.stream_index, message.received.ns));
    }
    void matched_unseen(const Route& /*route*/) override { ++unseen; }
    void waited(const Wait& wait) override {
        waits.push_back(fmt::format("{} in {} {}-{} for {}{}", wait.rank.number, wait.call, wait.begin_ns, wait.end_ns,
                                    wait.late.number,
                                    wait.cause != wait.late ? fmt::format(" behind {}", wait.cause.number) : ""));
    }
    void unmatched(const Unmatched& rest) override {
        constexpr const char* kinds[] = {"send", "receive", "pending"};
        rests.push_back(fmt::format("{} {} {} to {} tag {}", rest.count, kinds[static_cast<int>(rest.kind)],
                                    rest.route.from, rest.route.to, rest.route.tag));
    }

    std::vector<std::string> messages, waits, rests;
    std::size_t unseen = 0;
    std::string problems;
};

std::string stats_of(const Job& job) {
    const SampleTrace trace{job.files()};
    Reader reader{trace.path()};
    return inspect::stats_text(add_up(reader, {}), false);
}

TEST(Messages, GoToReceivesInTheOrderOfPostingNotOfCompletion) {
    Job job;
    job.post(1, 10, any, any, 1).post(1, 11, 0, 5, 2).send(0, 20, 1, 5).send(0, 30, 1, 5);
    job.wait(1, 12, 40, 0, 5, 2).wait(1, 50, 60, 0, 5, 1);
    const MessageListing found{job};
    EXPECT_THAT(found.messages, ElementsAre("0@20 to 1@60", "0@30 to 1@40"));
    EXPECT_THAT(found.waits, ElementsAre("1 in MPI_Wait 12-30 for 0"));
    EXPECT_THAT(found.rests, IsEmpty());
}

// The model is the standard's rule: a message goes to the first posted receive that fits it.
TEST(Messages, AreMatchedAsAnMpiWouldWithWildcardsAndAnyOrderOfCompletion) {
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 random{seed};
        const auto pick = [&](std::size_t count) { return static_cast<int>(random() % count); };
        struct End {
            int peer, tag, request = 0;
            std::uint64_t sent_ns = 0;
        };
        std::vector<End> posted, unexpected, complete;
        std::vector<std::string> expected;
        Job job;
        const auto fits = [](const End& post, const End& send) {
            return (post.peer == any || post.peer == send.peer) && (post.tag == any || post.tag == send.tag);
        };
        const auto meet = [&](const End& fresh, std::vector<End>& others, std::vector<End>& own) {
            const auto other = std::ranges::find_if(
                others, [&](const End& end) { return fresh.request != 0 ? fits(fresh, end) : fits(end, fresh); });
            if (other == others.end()) return own.push_back(fresh);
            complete.push_back(fresh.request != 0 ? *other : fresh);
            complete.back().request = fresh.request + other->request;
            others.erase(other);
        };
        for (int step = 1; step < 200 || !complete.empty(); ++step) {
            const std::uint64_t ns = std::uint64_t{10} * step;
            if (const int action = step < 200 ? pick(3) : 2; action == 0) {
                const End send{pick(2), pick(2), 0, ns};
                job.send(send.peer, ns, 2, send.tag);
                meet(send, posted, unexpected);
            } else if (action == 1) {
                const End post{pick(3) - 1, pick(3) - 1, step};
                job.post(2, ns, post.peer, post.tag, post.request);
                meet(post, unexpected, posted);
            } else if (!complete.empty() && pick(2) == 0) {
                const auto done = complete.begin() + pick(complete.size());
                job.wait(2, ns, ns + 1, done->peer, done->tag, done->request);
                expected.push_back(fmt::format("{}@{} to 2@{}", done->peer, done->sent_ns, ns + 1));
                complete.erase(done);
            }
        }
        EXPECT_THAT(MessageListing{job}.messages, UnorderedElementsAreArray(expected)) << seed;
    }
}

TEST(Messages, AreNotTakenByCancelledReceivesButByAbandonedOnes) {
    Job job;
    job.post(1, 10, 0, 5, 1).event(1, 11, "mpi:cancel", {{"request", 1}});
    job.post(1, 12, 0, 5, 2).event(1, 13, "mpi:abandon", {{"request", 2}});
    job.send(0, 20, 1, 5).send(0, 25, 1, 5).event(0, 26, "mpi:send_failed", Job::envelope(1, 5)).send(0, 30, 1, 5);
    job.receive(1, 40, 50, 0, 5);
    const MessageListing found{job};
    EXPECT_THAT(found.messages, ElementsAre("0@30 to 1@50"));
    EXPECT_EQ(found.unseen, 1);
    EXPECT_THAT(found.rests, IsEmpty());
}

TEST(Messages, ThatLackAnEndAreReported) {
    Job job;
    job.send(0, 10, 1, 5).send(0, 20, 1, 5).receive(1, 30, 40, 0, 6).post(1, 50, any, 7, 1);
    EXPECT_THAT(MessageListing{job}.rests, UnorderedElementsAre("1 send 0 to 1 tag 5", "1 send 0 to 1 tag 5",
                                                                "1 receive 0 to 1 tag 6", "1 pending -1 to 1 tag 7"));
    EXPECT_THAT(stats_of(job), HasSubstr("Unmatched: 2 sends, 1 receive, 1 pending receive."));
}

TEST(Messages, AreThoseOfTheWholeTraceInAnyRange) {
    Job job;
    job.send(0, 10, 1, 5).receive(1, 30, 40, 0, 5).receive(1, 45, 70, 0, 5).send(0, 60, 1, 5);
    const MessageListing found{job, {.begin_ns = 20, .end_ns = 50}};
    EXPECT_THAT(found.messages, ElementsAre("0@10 to 1@40"));
    EXPECT_THAT(found.waits, ElementsAre("1 in MPI_Recv 45-50 for 0"));
    EXPECT_THAT(found.rests, IsEmpty());
}

TEST(Messages, PastTheLimitAreCountedAndLaterOnesStayPaired) {
    constexpr std::size_t kept = 2 * MessageMatcher::most_for_stream, count = kept + 10;
    Job job;
    for (std::size_t i = 0; i < count; ++i) job.send(0, 2 * i, 1, 5).receive(1, 1000 + 2 * i, 1001 + 2 * i, 0, 5);
    job.send(0, 5000, 1, 5).receive(1, 5001, 5002, 0, 5);
    const MessageListing found{job, {}, 0};
    EXPECT_EQ(found.messages.size(), kept + 1);
    EXPECT_EQ(found.messages.back(), "0@5000 to 1@5002");
    EXPECT_EQ(found.unseen, 10);
    EXPECT_THAT(found.problems, HasSubstr("over 128 messages are in flight"));
}

TEST(Messages, ReceivedBeforeTheyAreSentAreFoundByCheck) {
    Job job;
    job.receive(1, 10, 20, 0, 5).send(0, 50, 1, 5).send(0, 60, 1, 5).receive(1, 55, 60, 0, 5);
    const SampleTrace trace{job.files()};
    Reader reader{trace.path()};
    EXPECT_TRUE(inspect::check(reader, true).passed);
    ASSERT_EQ(reader.problems().size(), 1);
    EXPECT_EQ(reader.problems()[0].cause, Cause::message_order);
    EXPECT_EQ(reader.problems()[0].file, trace / "rank-1");
    EXPECT_THAT(to_string(reader.problems()[0]),
                testing::ContainsRegex(
                    "rank-1: byte [0-9]+: .*rank 1 receives a message with tag 5 from rank 0, 30 ns before"));
    EXPECT_THAT(MessageListing{job}.waits, ElementsAre("1 in MPI_Recv 10-20 for 0", "1 in MPI_Recv 55-60 for 0"));
    EXPECT_THAT(stats_of(job), HasSubstr("Clocks disagree"));
}

Reading read_with_measurements(const std::string& environment) {
    return read(
        scripted_trace({{0, 1500, "e"}, {1, 1000, "e"}, {1, 501'000, "e"}, {2, 1'001'000, "e"}}, true, environment));
}

TEST(ClockCorrection, FollowsALineBetweenTheMeasurements) {
    const Reading reading = read_with_measurements(R"(weft_clock_1_start = "ranks=1-2 at=1000 add=700";
                                                      weft_clock_1_end = "ranks=1-2 at=1001000 add=800";)");
    const auto about = [](std::int64_t ns) { return testing::AnyOf(ns - 1, ns); };
    EXPECT_THAT(reading.times, ElementsAre(1500, 1700, about(501'750), about(1'001'800)));
    EXPECT_EQ(reading.messages, "");
}

TEST(ClockCorrection, IgnoresAMeasurementThatMakesNoSense) {
    for (const char* text :
         {"ranks=1 at=soon add=5", "ranks=2-1 at=5 add=5", "ranks=1 at=5 add=-9", "ranks=1,1 at=5 add=5", ""}) {
        const Reading reading = read_with_measurements(fmt::format(R"(weft_clock_1_start = "{}";)", text));
        EXPECT_THAT(reading.times, ElementsAre(1000, 1500, 501'000, 1'001'000)) << text;
        EXPECT_THAT(reading.messages, HasSubstr("`weft_clock_1_start`")) << text;
    }
}

TEST(Waits, AreBlamedOnTheRankAtTheEndOfTheChain) {
    Job job;
    job.receive(2, 10, 90, 1, 5).receive(1, 10, 72, 0, 5).send(0, 70, 1, 5).send(1, 80, 2, 5);
    EXPECT_THAT(MessageListing{job}.waits,
                UnorderedElementsAre("1 in MPI_Recv 10-70 for 0", "2 in MPI_Recv 10-80 for 1 behind 0"));
}

TEST(Waits, OfASendLastUntilTheReceiveIsPostedUnlessItHasReturnedBefore) {
    Job job;
    job.enter(0, 10, "MPI_Ssend").event(0, 10, "mpi:send", Job::envelope(1, 5)).leave(0, 45, "MPI_Ssend");
    job.enter(0, 50, "MPI_Send").event(0, 50, "mpi:send", Job::envelope(1, 5, 0, 1 << 20)).leave(0, 55, "MPI_Send");
    job.post(1, 40, 0, 5, 1).wait(1, 60, 70, 0, 5, 1).receive(1, 80, 90, 0, 5);
    EXPECT_THAT(MessageListing{job}.waits, ElementsAre("0 in MPI_Ssend 10-40 for 1"));
}

TEST(Waits, ForSeveralMessagesCountOnce) {
    Job job;
    job.post(0, 1, 1, 5, 1).post(0, 2, 2, 5, 2).enter(0, 10, "MPI_Waitall").send(2, 30, 0, 5).send(1, 50, 0, 5);
    job.complete(0, 60, 1, 5, 1).complete(0, 60, 2, 5, 2).leave(0, 60, "MPI_Waitall");
    EXPECT_THAT(MessageListing{job}.waits, ElementsAre("0 in MPI_Waitall 10-50 for 1"));
}

TEST(Waits, InAProbeAreNotCountedAgainInTheReceive) {
    Job job;
    job.enter(1, 10, "MPI_Probe").event(1, 10, "mpi:post", Job::envelope(any, 5)).send(0, 30, 1, 5);
    job.event(1, 35, "mpi:probe", Job::envelope(0, 5)).leave(1, 35, "MPI_Probe").receive(1, 40, 45, 0, 5);
    const MessageListing found{job};
    EXPECT_THAT(found.waits, ElementsAre("1 in MPI_Probe 10-30 for 0"));
    EXPECT_THAT(found.messages, ElementsAre("0@30 to 1@45"));
}

TEST(Waits, AtCollectivesAreOnlyForThoseWhoAreNeeded) {
    const auto waits = [](Job::Pattern pattern, int root) {
        Job job;
        const std::uint64_t arrivals[] = {20, 10, 40, 30};
        for (int rank = 0; rank < 4; ++rank) job.collective(rank, arrivals[rank], 50, "MPI_X", 0, pattern, root);
        return MessageListing{job}.waits;
    };
    EXPECT_THAT(waits(Job::all_to_all, any),
                ElementsAre("1 in MPI_X 10-40 for 2", "0 in MPI_X 20-40 for 2", "3 in MPI_X 30-40 for 2"));
    EXPECT_THAT(waits(Job::one_to_all, 0), ElementsAre("1 in MPI_X 10-20 for 0"));
    EXPECT_THAT(waits(Job::all_to_one, 0), ElementsAre("0 in MPI_X 20-40 for 2"));
    EXPECT_THAT(waits(Job::prefix, any), ElementsAre("1 in MPI_X 10-20 for 0", "3 in MPI_X 30-40 for 2"));
}

TEST(JobTotals, CountTimeFromInitToFinalize) {
    const SampleTrace trace{late_rank().files()};
    Reader reader{trace.path()};
    const JobTotals job = add_up(reader, {}).jobs.at(0);
    ASSERT_EQ(job.ranks.size(), 3);
    EXPECT_EQ(job.ranks[0].run_ns, 100'000'000);
    EXPECT_EQ(job.ranks[0].mpi_ns, 61'000'000);
    EXPECT_EQ(job.ranks[0].waited_ns[0], 50'000'000);
    EXPECT_EQ(job.ranks[1].caused_ns, 115'000'000);
    EXPECT_EQ(job.waits.at(0).cause, 1);
}

TEST(JobTotals, OfManyRanksListPairsAndPutTheWorstFirst) {
    Job job;
    for (int rank = 0; rank < 40; ++rank) job.receive(rank + 1, 10, 200, rank, 5).send(rank, 5, rank + 1, 5);
    job.receive(0, 300, 400, 40, 5).send(40, 350, 0, 5, 999);
    const std::string text = stats_of(job);
    EXPECT_THAT(text, testing::ContainsRegex("Makes others wait\n +40 "));
    EXPECT_THAT(text, testing::ContainsRegex("From +To +Messages +Bytes\n +40 +0 +1 +999 "));
    EXPECT_THAT(text, testing::EndsWith("... and 9 more, which --all lists\n"));
}

// Such as damage or another tracer could leave. Whatever comes of it, every send and all waiting is accounted for.
TEST(JobTotals, SurviveEventsInAnyOrder) {
    constexpr const char* names[] = {"mpi:send",      "mpi:send_done",  "mpi:post",
                                     "mpi:receive",   "mpi:probe",      "mpi:cancel",
                                     "mpi:abandon",   "mpi:collective", "mpi:collective_done",
                                     "mpi:neighbour", "mpi:epoch",      "mpi:access",
                                     "mpi:io",        "mpi:polls"};
    constexpr const char* calls[] = {"MPI_Init",     "MPI_Recv",  "MPI_Wait",          "MPI_Send", "MPI_Test",
                                     "MPI_Finalize", "MPI_Bsend", "MPI_Buffer_detach", "work"};
    for (unsigned seed = 0; seed < 60; ++seed) {
        std::mt19937 random{seed};
        const auto pick = [&](std::size_t count) { return static_cast<std::int64_t>(random() % count); };
        Job job;
        std::map<int, std::vector<std::string>> entered;
        for (std::uint64_t step = 0, ns = 0; step < 1500; ++step, ns += pick(3) * pick(200'000)) {
            const auto stream = static_cast<int>(pick(3) + (seed % 2 == 0 && pick(3) == 0 ? second_thread : 0));
            std::vector<std::string>& open = entered[stream];
            if (const std::int64_t choice = pick(300); choice < 80 && !open.empty()) {
                job.leave(stream, ns, open.back());
                open.pop_back();
            } else if (choice < 120 && open.size() < 2) {
                job.enter(stream, ns, open.emplace_back(calls[pick(std::size(calls))]));
            } else if (choice == 120 && seed % 3 == 0) {
                job.event(stream, ns, pick(4) == 0 ? "mpi:pause" : "mpi:resume", {});
            } else {
                Job::Fields fields{
                    {"comm", 1}, {"tag", 0}, {"sequence", static_cast<std::int64_t>(step / 30)}, {"count", 1}};
                for (const char* name : {"peer", "request", "root", "member", "size", "is_source"})
                    fields.emplace_back(name, pick(4) - 1);
                for (const char* name : {"pattern", "step"}) fields.emplace_back(name, pick(9));
                for (const char* name : {"length_ns", "age_ns", "inside_ns"})
                    fields.emplace_back(name, pick(500'000) - 1000);
                job.event(stream, ns, names[pick(std::size(names))], fields);
            }
        }
        const SampleTrace trace{job.files()};
        Reader reader{trace.path()};
        const JobTotals totals = add_up(reader, {}).jobs.at(0);
        EXPECT_EQ(totals.matched + totals.unmatched_sends, totals.messages) << seed;
        Int128 unaccounted_ns = totals.diagnosis.lacking_ns;
        for (const RankTotals& rank : totals.ranks) {
            EXPECT_LE(rank.wait_ns(), 2 * rank.mpi_ns) << seed;
            EXPECT_GE(rank.caused_ns, 0) << seed;
            unaccounted_ns += rank.caused_ns - rank.wait_ns();
        }
        EXPECT_EQ(unaccounted_ns, 0) << seed;
        EXPECT_THAT(inspect::findings_text(totals, false), testing::Not(HasSubstr("nan"))) << seed;
    }
}

TEST(JobTotals, OfPartsAddUp) {
    const SampleTrace trace{late_rank().files()};
    Reader reader{trace.path()};
    Int128 caused_ns = 0;
    for (std::uint32_t part = 0; part < 5; ++part) {
        reader.select({.part = {part, 5}});
        const JobTotals job = add_up(reader, {}).jobs.at(0);
        for (const RankTotals& rank : job.ranks) caused_ns += rank.number == 1 ? rank.caused_ns : 0;
    }
    EXPECT_TRUE(caused_ns == 115'000'000);
}

}  // namespace
}  // namespace weft::test
