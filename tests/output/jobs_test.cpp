// Work on several cores gives what one core does. These also run under ThreadSanitizer.
#include <gmock/gmock.h>

#include <thread>

#include "inspect/check.hpp"
#include "inspect/stats.hpp"
#include "output/output.hpp"
#include "reader/parallel/executor.hpp"
#include "reader/scripted_job.hpp"

namespace weft::test {
namespace {

// Many batches, ties between streams, and one event that is larger than a batch and its text.
Files long_trace() {
    Files files{{"metadata", usual_metadata("freq = 3000;")}};
    for (std::uint64_t stream = 0; stream < 3; ++stream) {
        for (std::uint64_t sequence = 0; sequence < 30; ++sequence) {
            UsualPacket packet{stream, sequence};
            for (std::uint32_t n = 0; n < 300; ++n)
                packet.events.push_back({1000 * sequence + n * (stream + 1), n, static_cast<std::uint16_t>(n % 2)});
            if (stream == 1 && sequence == 17) packet.events[5].text = std::string(3 << 20, 'y');
            if (stream == 2 && sequence == 29) packet.events[7].text = "\u00E9";
            files[std::to_string(stream)] += std::string{packet};
        }
    }
    return files;
}

std::string written(const SampleTrace& trace, output::OutputOptions options, unsigned jobs) {
    const TemporaryFolder folder;
    options.path = folder / "out";
    options.jobs = jobs;
    Reader reader{trace.path()};
    output::Output output{options, {}};
    EXPECT_EQ(output.write_all(reader), 27'000);
    output.publish();
    if (options.format == "csv") return read_file(options.path / "tick.csv") + read_file(options.path / "tock.csv");
    return read_file(options.path);
}

TEST(Jobs, OutputsAreTheSameBytes) {
    const SampleTrace trace{long_trace()};
    for (const output::OutputOptions& options :
         std::initializer_list<output::OutputOptions>{{.format = "text"},
                                                      {.format = "text", .text = {.clock_cycles = true}},
                                                      {.format = "jsonl"},
                                                      {.format = "csv"},
                                                      {.format = "perfetto"}}) {
        const std::string expected = written(trace, options, 1);
        for (const unsigned jobs : {2, 7, 64}) EXPECT_TRUE(written(trace, options, jobs) == expected) << jobs;
    }
}

// Time goes back in every stream, so each is split, and the further files take their ids from one supply.
TEST(Jobs, CopiesAreTheSameBytesButForTheirUuid) {
    Files files{{"metadata", usual_metadata()}};
    for (std::uint64_t stream = 0; stream < 9; ++stream) {
        UsualPacket packet{stream, 0};
        const std::uint32_t count = 500 * (9 - static_cast<std::uint32_t>(stream));
        for (std::uint32_t n = 0; n < count; ++n) packet.events.push_back({n + 2 == count ? stream : 10 + n, n});
        files[std::to_string(stream)] = packet;
    }
    const SampleTrace trace{files};
    const auto copied = [&](unsigned jobs) {
        const TemporaryFolder folder;
        Reader reader{trace.path()};
        output::Output output{{.format = "ctf", .path = folder / "out", .jobs = jobs}, {}};
        EXPECT_EQ(output.write_all(reader), 22'500);
        output.publish();
        Files streams;
        const Reader copy{folder / "out"};
        constexpr std::size_t magic_and_uuid_bytes = 20;
        for (const StreamInfo& stream : copy.streams())
            streams[stream.files.at(0)] = read_file(folder / "out" / stream.files[0]).substr(magic_and_uuid_bytes);
        return streams;
    };
    const Files expected = copied(1);
    EXPECT_EQ(expected.size(), 18);
    for (const unsigned jobs : {2, 7, 64}) EXPECT_TRUE(copied(jobs) == expected) << jobs;
}

TEST(Jobs, AFailureOfTheOutputOrTheReaderEndsAllThreads) {
    const SampleTrace trace{long_trace()};
    Reader reader{trace.path()};
    EXPECT_THROW(output::Output({.path = "/dev/full", .jobs = 4}, {}).write_all(reader), std::system_error);

    reader.select({});
    pass_of(reader).on_read([](std::size_t /*bytes*/) { throw std::range_error{"interrupted"}; });
    EXPECT_THROW(output::Output({.path = "/dev/null", .jobs = 4}, {}).write_all(reader), std::range_error);
    reader = Reader{trace.path()};
    pass_of(reader).on_read([](std::size_t /*bytes*/) { throw std::range_error{"interrupted"}; });
    EXPECT_THROW(inspect::check(reader, false, 4), std::range_error);
}

// A condition makes it go through the merge.
void expect_same_verdict(const Files& files, std::string_view expected) {
    const SampleTrace trace{files};
    const auto verdict = [&](unsigned jobs, std::string where) {
        Reader reader{trace.path()};
        reader.select({.where = std::move(where)});
        std::string text = inspect::check(reader, false, jobs).report;
        for (const Problem& problem : reader.problems()) text += to_string(problem) + '\n';
        return text;
    };
    const std::string merged = verdict(1, "has(event.name)");
    EXPECT_THAT(merged, testing::HasSubstr(expected));
    for (const unsigned jobs : {1, 2, 7}) EXPECT_EQ(verdict(jobs, ""), merged) << jobs;
}

TEST(Jobs, ChecksAgree) {
    Files files = long_trace();
    expect_same_verdict(files, "27,000 events");
    for (const char* stream : {"0", "2"}) files[stream].replace(stream[0] == '0' ? 90'000 : 20'000, 99, 99, '\x77');
    expect_same_verdict(files, "error");
}

TEST(Jobs, OpeningFindsTheSame) {
    Files files{{"metadata", usual_metadata()}, {"notes.txt", "no stream"}};
    for (std::uint64_t stream = 0; stream < 8; ++stream) {
        for (std::uint64_t sequence = 0; sequence < 4; ++sequence) {
            UsualPacket packet = usual_packet(stream, sequence);
            packet.size = 1 << 20;
            files[std::to_string(stream)] += overwritten(packet, 0, sequence == stream ? std::string(99, '?') : "");
        }
    }
    const SampleTrace trace{files};
    const auto reading = [&](unsigned jobs) {
        Reader reader{trace.path(), {.jobs = jobs}};
        return read_rest(reader);
    };
    const Reading alone = reading(1), together = reading(4);
    EXPECT_EQ(alone.events.size(), 4 * (8 * 4 - 4));
    EXPECT_EQ(together.events, alone.events);
    EXPECT_EQ(together.messages, alone.messages);
}

void expect_same_stats(const Files& files, std::string_view expected) {
    const SampleTrace trace{files};
    const auto stats = [&](unsigned jobs, std::string where) {
        Reader reader{trace.path()};
        reader.select({.where = std::move(where)});
        const analysis::Totals totals = analysis::add_up(reader, {}, {.jobs = jobs});
        std::string text = inspect::stats_json(totals);
        for (const Problem& problem : reader.problems()) text += to_string(problem) + '\n';
        return text;
    };
    const std::string merged = stats(1, "has(event.name)");
    EXPECT_THAT(merged, testing::HasSubstr(expected));
    for (const unsigned jobs : {1, 2, 7}) EXPECT_EQ(stats(jobs, ""), merged) << jobs;
    EXPECT_EQ(stats(2, "has(event.name)"), merged);
}

// Some ranks have more calls than are kept exactly, and the last one ends inside a region.
TEST(Jobs, StatsAgree) {
    std::vector<ScriptedEvent> events;
    for (std::uint64_t rank = 0; rank < 6; ++rank) {
        for (std::uint64_t call = 0; call < 10 + 300 * rank; ++call) {
            const char* const name = call % 50 == 0 ? "rare" : "usual";
            events.push_back({rank, 10'000 * call, "region_enter", {{"name", name}}});
            events.push_back({rank, 10'000 * call + call * (rank + 1), "region_exit", {{"name", name}}});
        }
    }
    events.push_back({5, 1'000'000'000, "region_enter", {{"name", "last"}}});
    expect_same_stats(scripted_trace(events, true), "still open at the last event: `last` on rank 5");
    expect_same_stats(late_rank().files(), "late_sender");

    Files damaged = long_trace();
    damaged["0"].replace(90'000, 99, 99, '\x77');
    expect_same_stats(damaged, "error");
}

// Hundreds of packets in a row that cannot be decoded, and others here and there.
Files often_damaged_trace() {
    Files files = long_trace();
    for (std::uint64_t sequence = 0; sequence < 900; ++sequence) {
        const bool is_damaged = sequence < 600 || sequence % 7 == 0;
        files["3"] += overwritten(usual_packet(3, sequence), UsualPacket::head_bytes, is_damaged ? "\x77" : "");
    }
    return files;
}

TEST(Jobs, ASequenceHasEachProblemBetweenTheSameEvents) {
    const SampleTrace trace{often_damaged_trace()};
    const auto story = [&](unsigned jobs) {
        Reader reader{trace.path()};
        reader::Pass& pass = pass_of(reader);
        std::size_t bytes_read = 0;
        pass.on_read([&, caller = std::this_thread::get_id()](std::size_t bytes) {
            EXPECT_EQ(std::this_thread::get_id(), caller);
            bytes_read += bytes;
        });
        std::string text;
        reader::Executor{pass, jobs}.in_sequence(pass.merge(), [&](const EventView& event) {
            text += std::to_string(event["n"].as<int>()) + ':' + std::to_string(pass.problems().error_places().size());
        });
        EXPECT_EQ(pass.problems().error_places().size(), 600 + 43);
        for (const Problem& problem : reader.problems()) text += to_string(problem) + '\n';
        return text + std::to_string(bytes_read);
    };
    EXPECT_TRUE(story(2) == story(1));
}

TEST(Jobs, ASequenceCanBeResumedAtEachOfItsCheckpoints) {
    const SampleTrace trace{long_trace()};
    for (const unsigned jobs : {1, 2}) {
        Reader reader{trace.path()};
        reader::Pass& pass = pass_of(reader);
        std::vector<std::pair<std::size_t, std::uint64_t>> places;  // of the events
        std::map<std::size_t, reader::Checkpoint> checkpoints;
        reader::Executor{pass, jobs}.in_sequence(
            pass.merge(),
            [&](const EventView& event) { places.emplace_back(event.stream_index(), event.offset_bytes()); },
            {4000, [&](reader::Checkpoint start) { checkpoints[places.size()] = std::move(start); }});
        EXPECT_TRUE(checkpoints.contains(0) && checkpoints.size() >= 5 && checkpoints.size() <= 7) << jobs;
        for (const auto& [number, start] : checkpoints) {
            reader::Merge resumed{pass, {}, pass.problems(), &start};
            const EventView& event = *resumed.next();
            EXPECT_EQ(std::pair(event.stream_index(), event.offset_bytes()), places.at(number));
        }
    }
}

TEST(Jobs, ASequenceEndsWhenItsWorkOrItsHookThrows) {
    const SampleTrace trace{long_trace()};
    Reader reader{trace.path()};
    reader::Pass& pass = pass_of(reader);
    const auto fail = [](const auto& /*anything*/) { throw std::range_error{"interrupted"}; };
    EXPECT_THROW(reader::Executor(pass, 2).in_sequence(pass.merge(), fail), std::range_error);
    reader.select({.where = "n > 1000"});
    pass.on_read(fail);
    EXPECT_THROW(reader::Executor(pass, 2).in_sequence(pass.merge(), [](const EventView& /*event*/) {}),
                 std::range_error);
}

TEST(Jobs, TimeGoingBackIsSeenWhereAStreamIsCut) {
    std::string stream;
    for (const std::uint64_t time : {10, 50, 30, 60}) stream += Bytes{}.u64(0).u32(160).u64(time);
    expect_same_verdict({{"metadata", tsdl_prelude + R"(
        stream { packet.context := struct { u64 timestamp_begin; u32 packet_size; }; event.header := struct { u64 timestamp; }; };
        event { name = e; };)"},
                         {"a", stream}},
                        "time goes back");
}

}  // namespace
}  // namespace weft::test
