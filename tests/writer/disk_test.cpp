// Size caps, full disks, vanished folders and a lack of descriptors.

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <thread>

#include "writer/events.hpp"

static std::uint64_t free_mebibytes = 0;

// Stands in for the C library's, so that every folder named "nfs", "weka" or "btrfs" is on that file system.
extern "C" WEFT_API int statfs64(const char* file, struct statfs64* buf) noexcept {
    const std::string_view path = file;
    if (path == "/dev/shm") return static_cast<int>(syscall(SYS_statfs, file, buf));
    buf->f_type = path.ends_with("/nfs")     ? NFS_SUPER_MAGIC
                  : path.ends_with("/weka")  ? 0x18031977
                  : path.ends_with("/btrfs") ? BTRFS_SUPER_MAGIC
                                             : EXT4_SUPER_MAGIC;
    buf->f_bsize = 1 << 20;
    buf->f_bavail = free_mebibytes;
    return 0;
}

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Buffering = TraceOptions::Buffering;

// Longer than a stream waits before it tries a failed write again.
constexpr auto retry_time = 150ms;

std::size_t record_counts(const Stream& stream, int first, int count) {
    std::size_t written = 0;
    for (int n = first; n < first + count; ++n) written += stream.record<Count>(n) ? 1 : 0;
    return written;
}

auto TellsOnce(const std::string& words) { return testing::AllOf(HasSubstr(words), testing::ResultOf(count_lines, 1)); }

void limit_file_size(rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

struct Disk : WriterTest, testing::WithParamInterface<Buffering> {
    static TraceOptions options(std::uint64_t cap = 0, TraceOptions::WhenFull when_full = {}) {
        return {.buffering = GetParam(), .max_stream_bytes = cap, .when_full = when_full};
    }

    // The trace has the first events, and a count of the rest that Babeltrace reports.
    static void expect_first_of(std::size_t count, const fs::path& trace) {
        const std::vector<Printed> events = read_trace(trace, {.has_drops = true});
        EXPECT_THAT(events.size(), testing::AllOf(testing::Gt(0), testing::Lt(count)));
        EXPECT_EQ(values(events, "n"), count_from(0, events.size()));
        EXPECT_EQ(audit(trace).events_discarded, count - events.size());
        EXPECT_THAT(run({"babeltrace21", trace}).err,
                    HasSubstr("discarded " + std::to_string(count - events.size()) + " events"));
    }
};
INSTANTIATE_TEST_SUITE_P(, Disk, testing::Values(Buffering::mapped, Buffering::buffered),
                         [](const auto& test) { return test.param == Buffering::mapped ? "Mapped" : "Buffered"; });

TEST_P(Disk, EventsOfEverySizeAcrossManyPackets) {
    std::vector<std::size_t> sizes = {70'000, 0, 3'000'000, 300'000};
    for (std::size_t size = 3950; size < 4120; ++size) sizes.push_back(size);
    {
        const Stream stream = Trace{folder, options()}.stream(0);
        for (const std::size_t size : sizes) stream.record<Padded>(size, std::string(size, 'x'));
    }
    audit(folder);
    // Babeltrace 2 takes minutes to print a long string.
    std::istringstream lines{run({"babeltrace", folder}).out};
    for (const std::size_t size : sizes) {
        std::string line;
        std::getline(lines, line);
        ASSERT_TRUE(line.ends_with("n = " + std::to_string(size) + ", padding = \"" + std::string(size, 'x') + "\" }"))
            << size;
    }
}

TEST_P(Disk, ACapDropsNewEvents) {
    EXPECT_THAT(in_child([&] {
                    record_counts(Trace{folder, options(50'000)}.stream(0), 0, 10'000);
                }),
                TellsOnce("cap"));
    EXPECT_EQ(audit(folder).total_bytes(), 49'152);
    expect_first_of(10'000, folder);
}

TEST_P(Disk, AFlightRecorderKeepsTheNewest) {
    constexpr std::size_t cap = 64 << 10;
    Trace trace{folder, options(cap, TraceOptions::WhenFull::overwrite)};
    int next = 0;
    for (; next < 20'000; next += 250) {
        ASSERT_EQ(record_counts(trace.stream(5), next, 250), 250);
        trace.flush();
        ASSERT_LE(audit(folder).total_bytes(), cap);
    }
    trace = {};
    const std::vector<Printed> events = read_trace(folder);
    EXPECT_GT(events.size(), cap * 7 / 10 / 18);
    EXPECT_EQ(values(events, "n"), count_from(next - std::ssize(events), events.size()));
    EXPECT_TRUE(fs::exists(folder / "stream-0000000005")) << "the id stays taken";
}

TEST_P(Disk, OnlyAFlightRecorderSetsLastingEventsApart) {
    for (const auto when_full : {TraceOptions::WhenFull::overwrite, TraceOptions::WhenFull::drop}) {
        const bool overwrites = when_full == TraceOptions::WhenFull::overwrite;
        fs::remove_all(folder);
        {
            const Trace trace{folder, options(overwrites ? 16 << 10 : 0, when_full)};
            for (int n = 0; n < 5000; ++n) {
                if (n % 1000 == 0) trace.lasting_stream().record<Padded>(n, "");
                trace.record<Count>(n);
            }
        }
        std::vector<Printed> events = read_trace(folder);
        EXPECT_EQ(events.size() < 1000, overwrites);
        std::erase_if(events, [](const Printed& event) { return event.name != "padded"; });
        EXPECT_THAT(values(events, "n"), ElementsAre(0, 1000, 2000, 3000, 4000));
        EXPECT_EQ(audit(folder).file_bytes.size(), overwrites ? 6 : 1);
    }
}

TEST_P(Disk, AnEventThatIsTooLargeIsDroppedAlone) {
    const std::string told = in_child([&] {
        const Stream stream = Trace{folder, options(16 << 10)}.stream(0);
        record_counts(stream, 0, 1);
        EXPECT_FALSE(stream.record<Padded>(-1, std::string(20'000, 'x')));
        const double one = 1;
        EXPECT_FALSE(
            (stream.record<Event<"endless", Field<"v", std::span<const double>>>>(std::span{&one, SIZE_MAX / 8})));
        EXPECT_EQ(record_counts(stream, 1, 500), 500);
    });
    EXPECT_THAT(told, TellsOnce("too large"));
    expect_first_of(503, folder);
}

TEST_P(Disk, ALimitOnFileSizeRaisesNoSignalAndMayBeLifted) {
    auto& written = shared<std::size_t>();
    const std::string told = in_child([&] {
        const Stream stream = Trace{folder, options()}.stream(0);
        limit_file_size(30'000);
        errno = EDOM;
        written = record_counts(stream, 0, 5000);
        EXPECT_EQ(errno, EDOM);
        limit_file_size(RLIM_INFINITY);
        std::this_thread::sleep_for(retry_time);
        EXPECT_EQ(record_counts(stream, static_cast<int>(written), 1000), 1000);
    });
    EXPECT_THAT(told, TellsOnce("File too large"));
    EXPECT_GT(written, 28'000 / 19) << "the last pages below the limit are used";
    expect_first_of(6000, folder);
}

TEST_P(Disk, AFullDiskDropsAndCounts) {
    auto& has_disk = shared<bool>();
    const fs::path disk = scratch / "disk";
    fs::create_directory(disk);
    const std::string told = in_child([&] {
        // A small file system that only this process sees.
        has_disk = unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                   mount("tmpfs", disk.c_str(), "tmpfs", 0, "size=200k") == 0;
        if (!has_disk) return;
        {
            const Trace trace{disk / "trace", options()};
            record_counts(trace.stream(0), 0, 19'999);
            EXPECT_FALSE(trace.stream(0).record(count_named("needs new metadata"), {1}));
            EXPECT_FALSE(trace.stream(1).record<Count>(0));
            EXPECT_FALSE(trace.record<Count>(0));
        }
        fs::copy(disk / "trace", folder);
    });
    if (!has_disk) GTEST_SKIP() << "mounting a file system needs root";
    EXPECT_THAT(told, TellsOnce("No space left on device"));
    expect_first_of(20'002, folder);
}

TEST_P(Disk, WithNoRoomAtTheStartTheProgramRunsUntraced) {
    const std::string told = in_child([&] {
        limit_file_size(1000);
        const Trace trace{folder, options()};
        EXPECT_FALSE(trace.stream(0).record<Count>(0));
        EXPECT_FALSE(trace.record<Count>(0));
    });
    EXPECT_THAT(told, TellsOnce("goes on without a trace"));
    Trace{folder}.record<Count>(1);
    EXPECT_THAT(values(read_trace(folder), "n"), ElementsAre(1));
}

TEST_P(Disk, AVanishedFolderIsToldOnceAndItsSuccessorLeftAlone) {
    const std::string told = in_child([&] {
        const Trace trace{folder, options()};
        const Stream stream = trace.stream(0);
        record_counts(stream, 0, 10);
        fs::remove_all(folder);
        EXPECT_LT(record_counts(stream, 0, 1000), 1000);

        in_child([&] { record_counts(Trace{folder}.stream(0), 0, 1000); });
        std::this_thread::sleep_for(retry_time);
        EXPECT_EQ(record_counts(stream, 0, 1000), 0);
        EXPECT_FALSE(trace.stream(1).record<Count>(-1));
        EXPECT_FALSE(trace.record(count_named("new"), {-1}));
    });
    EXPECT_THAT(told, TellsOnce("No such file or directory"));
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 1000));
    EXPECT_THAT(read_file(folder / "metadata"), testing::Not(HasSubstr("\"new\"")));
}

TEST_P(Disk, TheProgramMayCloseEveryDescriptorAndChangeItsFolder) {
    in_child([&] {
        fs::current_path(scratch.path());
        const Stream stream = Trace{"trace", options()}.stream(0);
        fs::current_path("/");
        for (int descriptor = 3; descriptor < 100; ++descriptor) close(descriptor);
        record_counts(stream, 0, 2000);
    });
    EXPECT_EQ(values(read_trace(folder), "n"), count_from(0, 2000));
}

void use_up_descriptors() {
    const rlimit few{64, 64};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
    while (open("/dev/null", O_RDONLY) >= 0) continue;
}

TEST_P(Disk, WithoutDescriptorsEveryEventIsCountedEvenOfNewStreams) {
    const std::string told = in_child([&] {
        const Trace trace{folder, options()};
        const Stream stream = trace.stream(0);
        record_counts(stream, 0, 1000);
        use_up_descriptors();
        record_counts(stream, 1000, 4000);
        EXPECT_EQ(record_counts(trace.stream(1), 0, 30), 0);
        EXPECT_FALSE(trace.record<Count>(0));
        _exit(HasFailure() ? 1 : 0);
    });
    EXPECT_THAT(told, TellsOnce("Too many open files"));
    expect_first_of(5031, folder);
}

TEST_P(Disk, WhatIsDroppedBeforeAnyStreamExistsIsCountedLater) {
    in_child([&] {
        const Trace trace{folder, options()};
        use_up_descriptors();
        for (int n = 0; n < 7; ++n) EXPECT_FALSE(trace.record<Count>(n));
        for (int descriptor = 50; descriptor < 64; ++descriptor) close(descriptor);
    });
    EXPECT_EQ(audit(folder).events_discarded, 7);
}

using CopyOnWrite = WriterTest;

TEST_F(CopyOnWrite, AMappedTraceLeavesRoomToRewriteItsPages) {
    const std::string told = in_child([&] {
        free_mebibytes = 2048;
        const Stream stream = Trace{scratch / "btrfs"}.stream(0);
        free_mebibytes = 1024;
        EXPECT_EQ(record_counts(stream, 0, 1000), 1000);
        free_mebibytes = 1023;
        EXPECT_LT(record_counts(stream, 1000, 9000), 9000);
        free_mebibytes = 1024;
        std::this_thread::sleep_for(retry_time);
        EXPECT_EQ(record_counts(stream, 10'000, 1000), 1000);
    });
    EXPECT_THAT(told, TellsOnce("No space left on device"));
    EXPECT_EQ(read_trace(scratch / "btrfs", {.has_drops = true}).size() + audit(scratch / "btrfs").events_discarded,
              11'000);
}

using Buffered = WriterTest;

TEST_F(Buffered, IsTheDefaultOnlyWhereMappingIsUnsafe) {
    const auto is_mapped = [](const fs::path& path) {
        const Stream stream = Trace{path}.stream(0);
        return read_file("/proc/self/maps").find(path / "stream-") != std::string::npos;
    };
    free_mebibytes = 2047;
    EXPECT_TRUE(is_mapped(folder));
    EXPECT_FALSE(is_mapped(scratch / "nfs"));
    EXPECT_FALSE(is_mapped(scratch / "weka"));
    EXPECT_FALSE(is_mapped(scratch / "tight" / "btrfs"));
    free_mebibytes = 2048;
    EXPECT_TRUE(is_mapped(scratch / "btrfs"));
}

}  // namespace
}  // namespace weft::test
