// The writer on real NFS. with-nfs runs this, and each of its mounts stands for a host. Traces are judged by the files
// that the server has.

#include <weft/reader.hpp>

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <random>

#include "writer/events.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr int hosts = 4;

struct Nfs : testing::Test {
    void SetUp() override { ASSERT_TRUE(fs::exists("/run/host0")) << "run this under tests/nfs/with-nfs"; }
    void TearDown() override { fs::remove_all(on_server()); }

    // A new name for each trace, since the clients remember the old ones.
    void next_trace() {
        fs::remove_all(on_server());
        ++serial;
    }
    fs::path on_server() const { return "/run/server/" + name(); }
    fs::path on_host(int process) const { return "/run/host" + std::to_string(process % hosts) + "/" + name(); }
    std::string name() const {
        return testing::UnitTest::GetInstance()->current_test_info()->name() + std::to_string(serial);
    }

    struct Read {
        std::map<std::uint64_t, std::vector<std::int64_t>> by_stream;
        std::uint64_t discarded = 0;
    };
    // Expects an event of a class that is named after a number to hold that number.
    Read read_from_server() const {
        Read read;
        Reader reader{on_server()};
        for (const EventView& event : reader) {
            const auto n = event.payload()["n"].as<std::int64_t>();
            read.by_stream[event.stream().id].push_back(n);
            if (event.name().starts_with("class ")) {
                EXPECT_EQ(event.name(), "class " + std::to_string(n));
            }
        }
        for (const StreamInfo& stream : reader.streams()) read.discarded += stream.discarded_events;
        for (const Problem& problem : reader.problems())
            EXPECT_EQ(problem.cause, Cause::discarded_events) << to_string(problem);
        return read;
    }

    void wait_for_keepers_of_all_hosts() const {
        for (int host = 0; host < hosts; ++host)
            ASSERT_TRUE(eventually([&] { return keepers_of(on_host(host)).empty(); }));
    }

    void start_again_and_again(int starts, int processes) {
        for (int start = 0; start < starts && !HasFailure(); ++start) {
            next_trace();
            SCOPED_TRACE(name());
            if (start % 2 == 0) fs::create_directories(on_server() / ".weft");  // as `weft record` leaves it
            in_children(processes, [&](int rank) {
                std::mt19937 random(start * processes + rank);
                usleep(static_cast<useconds_t>(random() % (start % 3 == 0 ? 1'000 : 20'000)));
                Trace{on_host(rank)}.stream(rank).record(count_named("class " + std::to_string(rank % 3)), {rank % 3});
            });
            EXPECT_EQ(read_from_server().by_stream.size(), processes);
        }
    }

    int serial = 0;
};

// A client remembers that a name was missing. Unless the writer allows for that, one start in five loses a rank.
TEST_F(Nfs, NoStartOfFourHostsLosesARank) { start_again_and_again(100, hosts); }

// The ranks of a host have the metadata open while one of them replaces it.
TEST_F(Nfs, NorOneWithSeveralRanksOnEachHost) { start_again_and_again(20, 4 * hosts); }

TEST_F(Nfs, HostsDeclareClassesInTurnsWhileOthersRead) {
    constexpr int processes = 2 * hosts, rounds = 60;
    auto& finished = shared<std::atomic<int>>();
    in_children(processes + hosts, [&](int rank) {
        while (rank >= processes && finished < processes) {
            const std::ifstream held{on_host(rank) / "metadata"};
            usleep(20'000);
        }
        if (rank >= processes) return;
        const std::shared_ptr<void> at_end{nullptr, [&](void*) { ++finished; }};
        const Stream stream = Trace{on_host(rank)}.stream(rank);
        for (int round = 0; round < rounds; ++round) {
            const int n = 1000 * rank + round;
            ASSERT_TRUE(stream.record(count_named("class " + std::to_string(n)), {n}));
            if (round == 7 * rank) Trace{on_host(rank), {.environment = {{"of" + std::to_string(rank), rank}}}};
        }
    });
    Read read = read_from_server();
    for (int rank = 0; rank < processes; ++rank) EXPECT_EQ(read.by_stream[rank], count_from(1000 * rank, rounds));
}

TEST_F(Nfs, AKilledWriterLosesNoEvent) {
    constexpr int victims = 40;
    auto& returned = shared<std::array<std::atomic<std::int64_t>, victims>>();
    std::mt19937 random{1};
    for (int rank = 0; rank < victims; ++rank) {
        const auto delay_us = static_cast<useconds_t>(1 + random() % 50'000);
        const Child victim{[&] {
            const Stream stream = Trace{on_host(rank)}.stream(rank);
            std::signal(SIGALRM, [](int) { raise(SIGKILL); });
            ualarm(delay_us, 0);
            for (; stream.record<Count>(returned[rank].load()); ++returned[rank]) continue;
        }};
        EXPECT_EQ(victim.wait().status, 128 + SIGKILL);
    }
    // The reader would finish their work itself, which it cannot from another host.
    wait_for_keepers_of_all_hosts();
    Read read = read_from_server();
    for (int rank = 0; rank < victims; ++rank) {
        const std::vector<std::int64_t>& found = read.by_stream[rank];
        EXPECT_TRUE(found == count_from(0, found.size()));
        EXPECT_THAT(std::ssize(found) - returned[rank], testing::AnyOf(0, 1));
    }
}

// NFS reports that only when the file is closed.
TEST_F(Nfs, AFullServerDropsAndCounts) {
    ASSERT_EQ(run({"mount", "-o", "remount,size=1m", "/run/server"}).status, 0);
    EXPECT_THAT(in_child([&] {
                    const Stream stream = Trace{on_host(0)}.stream(0);
                    for (int n = 0; n < 100'000; ++n) stream.record<Count>(n);
                }),
                HasSubstr("No space left on device"));
    ASSERT_EQ(run({"mount", "-o", "remount,size=256m", "/run/server"}).status, 0);
    Read read = read_from_server();
    EXPECT_GT(read.discarded, 0);
    EXPECT_EQ(read.by_stream[0].size() + read.discarded, 100'000);
}

TEST_F(Nfs, AFolderThatAnotherHostRemovesHarmsNobody) {
    EXPECT_THAT(in_child([&] {
                    const Stream stream = Trace{on_host(0)}.stream(0);
                    fs::remove_all(on_host(1));
                    for (int n = 0; n < 100'000; ++n) stream.record<Count>(n);
                }),
                HasSubstr("events are dropped"));
    wait_for_keepers_of_all_hosts();
    EXPECT_TRUE(fs::is_empty("/dev/shm"));
}

}  // namespace
}  // namespace weft::test
