// Many processes in one folder, and what they must not do to it.

#include <sys/stat.h>

#include <csignal>
#include <set>

#include "writer/events.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using Joining = WriterTest;

std::map<std::string, std::string> contents(const fs::path& folder) {
    std::map<std::string, std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator{folder}) {
        files[entry.path()] = entry.is_regular_file() ? read_file(entry.path()) : "";
    }
    return files;
}

void write_with_64_processes(const fs::path& folder, TraceOptions::Version version) {
    constexpr int processes = 64;
    constexpr int rounds = 100;
    // Each knows four of sixteen shared events from the start, and meets one of its own midway.
    const auto name = [](int rank, int round) {
        return round == rounds / 2 ? "own " + std::to_string(rank)
                                   : "shared " + std::to_string((rank + round % 4 * 3) % 16);
    };
    in_children(processes, [&](int rank) {
        for (int round = 0; round < 4; ++round) count_named(name(rank, round));
        const Trace trace{folder, {.version = version}};
        const Stream stream = trace.stream(rank);
        for (int round = 0; round < rounds; ++round) {
            EXPECT_TRUE(stream.record(count_named(name(rank, round)), {round}));
            EXPECT_TRUE(stream.record<Padded>(round, std::string(100, 'x')));
        }
        trace.record<Count>(rank);
    });

    std::map<std::int64_t, std::vector<std::string>> by_stream;
    std::set<std::int64_t> thread_streams;
    for (const Printed& event : read_trace(folder)) {
        if (event.name == "count") {
            EXPECT_EQ(event["rank"], event["n"]);
            thread_streams.insert(event["cpu_id"]);
        } else {
            by_stream[event["cpu_id"]].push_back(event.name + " " + std::to_string(event["n"]));
        }
    }
    ASSERT_EQ(thread_streams.size(), processes);
    EXPECT_EQ(*thread_streams.begin(), 1 << 30);
    for (int rank = 0; rank < processes; ++rank) {
        std::vector<std::string> expected;
        for (int round = 0; round < rounds; ++round) {
            expected.push_back(name(rank, round) + " " + std::to_string(round));
            expected.push_back("padded " + std::to_string(round));
        }
        EXPECT_EQ(by_stream[rank], expected);
    }
}

TEST_F(Joining, SixtyFourProcessesWithDifferentEvents) {
    write_with_64_processes(folder, TraceOptions::Version::ctf1_8);

    const std::string metadata = read_file(folder / "metadata");
    std::set<std::string> names;
    int id = 0;
    for (std::size_t at = 0; (at = metadata.find("event {\n", at + 1)) != std::string::npos; ++id) {
        const std::string start = "event {\n    id = " + std::to_string(id) + ";\n";
        EXPECT_EQ(metadata.substr(at, start.size()), start) << "ids are dense";
        const std::size_t name = at + start.size();
        EXPECT_TRUE(names.insert(metadata.substr(name, metadata.find("};", name) - name)).second)
            << "a class has one id";
    }
    EXPECT_GE(id, 16 + 64 + 2);
}

TEST_F(Joining, SixtyFourProcessesInCtf2) { write_with_64_processes(folder, TraceOptions::Version::ctf2); }

TEST_F(Joining, TenThousandProcessesInWaves) {
    constexpr int wave = 100;
#ifdef __SANITIZE_ADDRESS__
    constexpr int processes = 1'000;  // each fork() copies the tables of the shadow memory
#else
    constexpr int processes = 10'000;
#endif
    for (int first = 0; first < processes && !HasFailure(); first += wave) {
        in_children(wave, [&](int i) {
            const Stream stream = Trace{folder}.stream(first + i);
            if (first + i == processes - 1) stream.record<Count>(1);
        });
    }
    EXPECT_EQ(audit(folder).file_bytes.size(), processes);

    // Whatever is kept for each process, anywhere in the folder, counts.
    std::uintmax_t disk_bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator{folder}) {
        struct stat status {};
        ASSERT_EQ(stat(entry.path().c_str(), &status), 0);
        disk_bytes += status.st_blocks * 512;
    }
    EXPECT_LE(disk_bytes / processes, 8192);
    EXPECT_LE(contents(folder / ".weft").size(), 10) << "a late process has no more to read than an early one";
}

TEST_F(Joining, ATakenIdIsAnErrorAndHarmsNothing) {
    in_child([&] { Trace{folder}.stream(7).record<Count>(1); });
    const Trace trace{folder};
    const auto before = contents(folder);
    EXPECT_THAT([&] { trace.stream(7); }, IsRefusedWith("the stream id 7 is taken by another process"));
    EXPECT_THAT([&] { trace.stream(1 << 30); }, IsRefusedWith("ids are below 2^30"));
    EXPECT_EQ(contents(folder), before);
    trace.stream(8).record<Count>(2);
    EXPECT_THAT(values(read_trace(folder), "cpu_id"), ElementsAre(7, 8));
}

TEST_F(Joining, OneProcessWinsAnIdThatManyWant) {
    auto& winners = shared<std::atomic<int>>();
    in_children(16, [&](int) {
        try {
            Trace{folder}.stream(0).record<Count>(++winners);
        } catch (const WriteError& error) {
            EXPECT_EQ(error.code(), std::errc::file_exists);
        }
    });
    EXPECT_THAT(values(read_trace(folder), "n"), ElementsAre(1));
}

TEST_F(Joining, WithinAProcessTheSameIdIsTheSameStream) {
    for (const auto buffering : {TraceOptions::Buffering::mapped, TraceOptions::Buffering::buffered}) {
        fs::remove_all(folder);
        {
            const Trace one{folder, {.buffering = buffering}};
            const Trace other{scratch / "." / "trace"};
            EXPECT_EQ(one.stream(3).handle(), other.stream(3).handle());
            one.stream(4);
            one.stream(3).record<Count>(0);
        }
        EXPECT_THAT(read_file("/proc/self/maps"), testing::Not(HasSubstr(folder.string())));
        Trace{folder}.stream(3).record<Count>(1);
        Trace{folder}.stream(4).record<Padded>(2, std::string(10'000, 'x'));
        Trace{folder}.stream(3).record<Count>(3);
        EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 4));
    }
}

TEST_F(Joining, AFolderThatHoldsSomethingElseIsLeftAlone) {
    for (const char* name : {"metadata", "notes.txt", "sub/folder"}) {
        fs::remove_all(folder);
        write_file(folder / name, "precious");
        const auto before = contents(folder);
        EXPECT_THAT([&] { Trace{folder}; }, IsRefusedWith("is no trace that Weft is writing"));
        EXPECT_EQ(contents(folder), before);
    }
    EXPECT_THAT([&] { Trace{folder / "sub/folder"}; }, IsRefusedWith("cannot use this as a trace's folder"));
    EXPECT_THAT([] { Trace{""}; }, IsRefusedWith("has no folder"));
}

TEST_F(Joining, ATraceIsWholeWithoutItsHiddenFolder) {
    Trace{folder}.record<Count>(1);
    fs::remove_all(folder / ".weft");
    EXPECT_THAT(texts(read_trace(folder)), ElementsAre("count { n = 1 }"));
    EXPECT_THAT([&] { Trace{folder}; }, IsRefusedWith("is no trace that Weft is writing"));
}

TEST_F(Joining, ChangedMetadataIsAnErrorAndNoHang) {
    in_child([&] { Trace{folder}; });
    const std::string early = read_file(folder / "metadata");
    in_child([&] { Trace{folder}.record(count_named("late"), {1}); });

    write_file(folder / "metadata", early);
    EXPECT_THAT([&] { (Trace{folder, {.environment = {{"a", 1}}}}); }, IsRefusedWith("changed by something else"));
    write_file(folder / "metadata", "/* CTF 1.8 */");
    EXPECT_THAT([&] { Trace{folder}; }, IsRefusedWith("does not belong"));
    fs::remove(folder / "metadata");
    EXPECT_THAT([&] { Trace{folder}; }, IsRefusedWith("what is left of a trace"));
}

TEST_F(Joining, AnotherLayoutOrRunIsAnError) {
    in_child([&] { Trace{folder}; });
    const auto before = contents(folder);
    const std::vector<std::pair<TraceOptions, std::string>> cases = {
        {{.version = TraceOptions::Version::ctf2}, "with CTF 1.8, but this process has CTF 2"},
        {{.clock = TraceOptions::Clock::caller}, "with the clock `monotonic`, but this process has the clock `caller`"},
        {{.record_thread_id = true}, "with no thread ids"},
        {{.record_order = true}, "with no recorded order"},
        {{.run = "second"}, "with a run without a name, but this process has the run \"second\""},
        {{.packet_context = {{"host", "a"}}}, "the packet context { string \"host\" }"}};
    for (const auto& wrong : cases) EXPECT_THAT([&] { Trace(folder, wrong.first); }, IsRefusedWith(wrong.second));
    EXPECT_EQ(contents(folder), before);
}

TEST_F(Joining, WrongOptionsAreRefusedBeforeAnythingIsMade) {
    const std::vector<std::pair<TraceOptions, std::string>> cases = {
        {{.packet_context = {{"cpu_id", 1}}}, "already has a member \"cpu_id\""},
        {{.packet_context = {{"a", 1}, {"a", 2}}}, "two entries named \"a\""},
        {{.packet_context = {{"a", std::string(2000, 'x')}}}, "more than 1024 bytes"},
        {{.environment = {{"", 1}}}, "has no name"},
        {{.environment = {{"weft_order_field", "x"}}}, "reserved"},
        {{.now = [] { return std::uint64_t{1}; }}, "needs the caller's clock"},
        {{.flush_interval = std::chrono::seconds{-1}}, "between zero and one hour"},
        {{.max_stream_bytes = 100}, "at least 16384"}};
    for (const auto& wrong : cases) EXPECT_THAT([&] { Trace(folder, wrong.first); }, IsRefusedWith(wrong.second));
    EXPECT_FALSE(fs::exists(folder));

    const Trace open{folder};
    EXPECT_THAT([&] { Trace(folder, {.max_stream_bytes = 1 << 20}); }, IsRefusedWith("before, with other options"));
}

TEST_F(Joining, TheSameNameWithOtherFieldsIsAnotherClass) {
    in_child([&] { Trace{folder}.record(DynamicEvent{"count", {{"n", DynamicType::of<std::string>()}}}, {"one"}); });
    Trace{folder}.record<Count>(2);
    EXPECT_THAT(texts(read_trace(folder)), ElementsAre("count { n = \"one\" }", "count { n = 2 }"));
}

TEST_F(Joining, EachProcessAddsItsEnvironmentAndHasItsOwnContext) {
    for (const auto version : {TraceOptions::Version::ctf1_8, TraceOptions::Version::ctf2}) {
        fs::remove_all(folder);
        in_children(8, [&](int rank) {
            const TraceOptions options{
                .version = version,
                .packet_context = {{"host", "node " + std::to_string(rank * 50)}, {"socket", -rank}},
                .environment = {{"model", "a \"b\"\n};"}, {"tracer_name", "weft"}, {"of" + std::to_string(rank), rank}},
                .rank = 100 + rank};
            Trace{folder, options}.stream(rank, 20 + rank).record<Count>(rank);
        });
        const std::string details = run({"babeltrace21", folder, "--component=sink.text.details"}).out;
        EXPECT_THAT(details, HasSubstr("model: a \"b\"\n};"));
        const std::vector<Printed> events = read_trace(folder);
        ASSERT_EQ(events.size(), 8);
        for (const Printed& event : events) {
            const std::int64_t rank = event["n"];
            EXPECT_THAT(details, HasSubstr("of" + std::to_string(rank) + ": " + std::to_string(rank)));
            EXPECT_THAT(event.context, HasSubstr("host = \"node " + std::to_string(rank * 50) + "\""));
            EXPECT_THAT((std::array{event["socket"], event["rank"], event["cpu_id"]}),
                        ElementsAre(-rank, 100 + rank, 20 + rank));
        }
        const TraceOptions other{
            .version = version, .packet_context = {{"host", ""}, {"socket", 0}}, .environment = {{"of3", 33}}};
        EXPECT_THAT([&] { Trace(folder, other); }, IsRefusedWith("the environment entry \"of3\" has another value"));
    }
}

TEST_F(Joining, ForkLeavesTheSignalMaskAsItWas) {
    const Trace trace{folder};
    const auto is_blocked = [](int number) {
        sigset_t mask;
        pthread_sigmask(SIG_SETMASK, nullptr, &mask);
        return sigismember(&mask, number) == 1;
    };
    ASSERT_FALSE(is_blocked(SIGUSR2));
    in_child([&] { trace.record<Count>(is_blocked(SIGUSR2) ? 1 : 0); });
    EXPECT_FALSE(is_blocked(SIGUSR2));
    EXPECT_THAT(texts(read_trace(folder)), ElementsAre("count { n = 0 }"));
}

}  // namespace
}  // namespace weft::test
