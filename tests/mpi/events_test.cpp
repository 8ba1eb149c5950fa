// The events of each kind of call, from the scenes of programs/events.c.
#include <fnmatch.h>
#include <sched.h>

#include <set>
#include <sstream>

#include "mpi/recording.hpp"
#include "support/text.hpp"

namespace weft::test {
namespace {

using testing::EndsWith;

// Such as "Isend[ send peer=1 tag=1 ]". Communicators, windows and files get letters as they turn up.
class Transcript {
public:
    explicit Transcript(const fs::path& folder) {
        std::vector<Printed> events = read_with({weft_command, folder});
        std::ranges::stable_sort(events, {}, [](const Printed& event) { return event["rank"]; });
        for (const Printed& event : events) add(event, ranks_[event["rank"]]);
    }

    // What lies between MPI_Init and MPI_Finalize, with a line for each call.
    std::string of(std::int64_t rank) const {
        const std::string& text = ranks_.at(rank);
        EXPECT_THAT(text, EndsWith("\nFinalize[ ]"));
        const std::size_t begin = text.find('\n', 1);
        return text.substr(begin, text.rfind('\n') - begin);
    }

private:
    void add(const Printed& event, std::string& text) {
        if (event.name == "region_exit") {
            text += " ]";
            --depth_;
        } else if (event.name == "region_enter") {
            const std::size_t begin = event.fields.find("MPI_") + 4;
            text += (depth_++ == 0 ? "\n" : " ") + event.fields.substr(begin, event.fields.rfind('"') - begin) + '[';
        } else if (event.name.starts_with("mpi:") && event.name != "mpi:polls" && event.name != "mpi:library") {
            text += (depth_ == 0 ? "\n" : " ") + event.name.substr(4) + fields_of(event);
        }
    }

    // Without those that say "none", and those that only pairing needs.
    std::string fields_of(const Printed& event) {
        static const std::set<std::string> left_out{"request=0",  "root=-1", "bytes=0",
                                                    "parent=0x0", "member",  "pending"};
        std::string plain = event.fields, text;
        std::erase_if(plain, [](char c) { return std::string_view{"{}()\" "}.find(c) != std::string_view::npos; });
        std::istringstream fields{plain};
        for (std::string field; std::getline(fields, field, ',');) {
            field = field.substr(0, field.find(":container"));
            const std::string name = field.substr(0, field.find('=')), value = field.substr(name.size() + 1);
            if (left_out.contains(field) || left_out.contains(name)) continue;
            const std::string next_letter(1, static_cast<char>('A' + ids_.size() - 1));
            text +=
                ' ' + name + '=' + (value.starts_with("0x") ? ids_.emplace(value, next_letter).first->second : value);
        }
        return text;
    }

    std::map<std::int64_t, std::string> ranks_;
    std::map<std::string, std::string> ids_{{"0x1", "world"}};
    int depth_ = 0;
};

struct Events : WithEachMpi {
    bool is_newer() const { return family == "openmpi5" || family == "mpich4"; }
    // Gives what it prints.
    std::string play(const std::string& scene, int ranks, const std::string& before = "") const {
        if (is_newer() && !fs::exists(scratch / "events")) prepare("mpicc -w $S/events.c -o events -pthread");
        const Outcome outcome =
            record(fmt::format("{} mpirun -n {} {}events {}", before, ranks, is_newer() ? "./" : "", scene));
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome.out;
    }
};
struct EventsOfAnyMpi : Events {};
struct EventsOfMpi4 : Events {};

INSTANTIATE_TEST_SUITE_P(, Events, testing::Values("openmpi", "mpich"), by_name);
INSTANTIATE_TEST_SUITE_P(, EventsOfAnyMpi, testing::Values("openmpi", "mpich", "openmpi5", "mpich4"), by_name);
INSTANTIATE_TEST_SUITE_P(, EventsOfMpi4, testing::Values("mpich", "openmpi5", "mpich4"), by_name);

TEST_P(Events, ASendThatCanBeWaitedForHasARequestAndAnEnd) {
    play("sends", 2);
    const std::string sender = Transcript{folder}.of(0);
    EXPECT_THAT(sender, testing::StartsWith(R"(
Isend[ send peer=1 tag=1 comm=world bytes=1048576 request=1 number=1 ]
Issend[ send peer=1 tag=2 comm=world bytes=4 request=2 number=1 ]
Waitall[ send_done request=1 send_done request=2 ]
Send_init[ ]
Start[ send peer=1 tag=3 comm=world bytes=4 request=3 number=1 ]
Wait[ send_done request=3 ]
Start[ send peer=1 tag=3 comm=world bytes=4 request=4 number=2 ]
Wait[ send_done request=4 ]
Request_free[ ]
Issend[ send peer=1 tag=4 comm=world bytes=4 request=5 number=1 ]
Request_free[ abandon request=5 number=0 ]
Isend[ send peer=1 tag=5 comm=world bytes=4 number=1 ]
Wait[ ]
)"));
    Traced{folder}.expect_all_matched(6);
}

TEST_P(Events, ACancelledSendIsNoMessage) {
    const bool is_cancelled = play("cancelled_send", 1) == "cancelled 1\n";
    EXPECT_TRUE(is_cancelled || family == "openmpi");
    EXPECT_THAT(Transcript{folder}.of(0), HasSubstr(is_cancelled ? "[ send_failed peer=0 tag=1 comm=world request=1 ]"
                                                                 : "[ send_done request=1 ]"));
    EXPECT_THAT(Traced{folder}.job().unmatched, testing::IsEmpty());
}

TEST_P(Events, BothGroupsOfAnIntercommunicatorRecordTheSameOperations) {
    play("two_groups", 3);
    const Transcript transcript{folder};
    for (const int rank : {0, 1, 2}) {
        EXPECT_THAT(transcript.of(rank), HasSubstr(fmt::format(R"(
Intercomm_create[ collective comm=B sequence=0 pattern=all_to_all size=3 communicator comm=B size=3 ]
Bcast[ collective comm=B sequence=1 pattern={} size=3 ]
Reduce[ collective comm=B sequence=2 pattern=all_to_one root=2 size=3 ]
Barrier[ collective comm=B sequence=3 pattern=all_to_all size=3 ])",
                                                               rank == 0 ? "other" : "one_to_all root=1")));
    }
    for (const int rank : {0, 2}) {
        EXPECT_THAT(transcript.of(rank), EndsWith(R"(
Comm_create_group[ collective comm=C sequence=0 pattern=all_to_all size=2 communicator comm=C size=2 ]
Comm_set_name[ name comm=C name=ends ])"));
    }
}

TEST_F(OpenMpi, RanksOfAnotherJobDoNotCountInACollective) {
    const Outcome outcome = record("mpirun -n 1 $P/openmpi/events spawning");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(Transcript{folder}.of(0), HasSubstr(R"(
Intercomm_merge[ collective comm=A sequence=0 pattern=all_to_all size=1 communicator comm=B parent=A size=2 ]
Bcast[ collective comm=B sequence=0 pattern=one_to_all bytes=4 size=1 ])"));
}

TEST_P(Events, NeighboursAreNamedOnceInEachKindOfTopology) {
    play("neighbours", 3);
    const std::string first = Transcript{folder}.of(0);
    for (const char* calls :
         {"\nNeighbor_alltoall[ neighbour comm=B peer=1 is_source=1 neighbour comm=B peer=1 is_source=0"
          " collective comm=B sequence=0 pattern=neighbours bytes=8 size=3 ]"
          "\nIneighbor_allgather[ collective comm=B sequence=1 pattern=neighbours bytes=12 request=1 size=3 ]"
          "\nWait[ collective_done request=1 ]",
          "\nNeighbor_alltoallv[ neighbour comm=C peer=2 is_source=1 neighbour comm=C peer=1 is_source=0"
          " collective comm=C sequence=0 pattern=neighbours bytes=20 size=3 ]",
          "\nNeighbor_alltoall[ neighbour comm=D peer=1 is_source=1 neighbour comm=D peer=2 is_source=1"
          " neighbour comm=D peer=1 is_source=0 neighbour comm=D peer=2 is_source=0"
          " collective comm=D sequence=0 pattern=neighbours bytes=8 size=3 ]"})
        EXPECT_THAT(first, HasSubstr(calls));
}

TEST_P(EventsOfAnyMpi, OneSidedCallsHaveTheirWindowsEpochsAndTargets) {
    EXPECT_EQ(play("one_sided", 2), "got 63\n");
    const Transcript transcript{folder};
    EXPECT_THAT(transcript.of(0), EndsWith(R"(
Win_allocate[ collective comm=A sequence=0 pattern=all_to_all size=2 window comm=B parent=A ]
Win_set_name[ name comm=B name=halo ]
Win_fence[ collective comm=B sequence=0 pattern=all_to_all size=2 ]
Put[ access comm=B peer=1 operation=put bytes=8 ]
Put[ ]
Win_fence[ collective comm=B sequence=1 pattern=all_to_all size=2 ]
Win_start[ epoch comm=B peer=1 step=start ]
Accumulate[ access comm=B peer=1 operation=accumulate bytes=4 ]
Win_complete[ epoch comm=B peer=1 step=complete ]
Win_start[ epoch comm=B peer=1 step=start ]
Accumulate[ access comm=B peer=1 operation=accumulate bytes=4 ]
Win_complete[ epoch comm=B peer=1 step=complete ]
Barrier[ collective comm=world sequence=1 pattern=all_to_all size=2 ]
Win_lock[ epoch comm=B peer=1 step=lock_exclusive ]
Get[ access comm=B peer=1 operation=get bytes=12 ]
Win_flush[ epoch comm=B peer=1 step=flush ]
Fetch_and_op[ access comm=B peer=1 operation=fetch_and_op bytes=4 ]
Win_unlock[ epoch comm=B peer=1 step=unlock ]
Win_lock_all[ epoch comm=B peer=-1 step=lock_shared ]
Rget_accumulate[ access comm=B peer=1 operation=get_accumulate bytes=16 ]
Wait[ ]
Win_flush_all[ epoch comm=B peer=-1 step=flush ]
Win_unlock_all[ epoch comm=B peer=-1 step=unlock ]
Win_free[ collective comm=B sequence=2 pattern=all_to_all size=2 ])"));
    EXPECT_THAT(transcript.of(1), HasSubstr(R"(
Win_post[ epoch comm=B peer=0 step=post ]
Win_wait[ epoch comm=B peer=0 step=wait ]
Win_post[ epoch comm=B peer=0 step=post ])"));
    EXPECT_THAT(transcript.of(1), EndsWith(R"(
Win_test[ epoch comm=B peer=0 step=wait ]
Barrier[ collective comm=world sequence=1 pattern=all_to_all size=2 ]
Win_free[ collective comm=B sequence=2 pattern=all_to_all size=2 ])"));
}

// This is OMPIO in Open MPI, and ROMIO in MPICH. Both make calls of their own.
TEST_P(EventsOfAnyMpi, InputAndOutputHaveTheirFilesAndBytes) {
    EXPECT_EQ(play("files", 2), "read 41, errors 1 1\n");
    const Transcript transcript{folder};
    EXPECT_EQ(transcript.of(0), R"(
File_open[ collective comm=world sequence=0 pattern=all_to_all size=2 ]
File_open[ collective comm=world sequence=1 pattern=all_to_all size=2 file comm=A parent=world path=data ]
File_set_view[ collective comm=A sequence=0 pattern=all_to_all size=2 ]
File_write_at_all[ collective comm=A sequence=1 pattern=all_to_all bytes=32 size=2 io comm=A operation=write bytes=32 ]
File_iwrite_at[ io comm=A operation=write bytes=4 request=1 ]
Wait[ io_done request=1 ]
File_sync[ collective comm=A sequence=2 pattern=all_to_all size=2 ]
File_iread_at_all[ collective comm=A sequence=3 pattern=all_to_all bytes=8 request=2 size=2)"
                                R"( io comm=A operation=read bytes=8 request=2 ]
Wait[ collective_done request=2 io_done request=2 ]
File_read_all_begin[ collective comm=A sequence=4 pattern=all_to_all bytes=12 size=2)"
                                R"( io comm=A operation=read bytes=12 request=3 ]
File_read_all_end[ collective comm=A sequence=5 pattern=all_to_all size=2 io_done request=3 ]
File_seek[ ]
File_read[ io comm=A operation=read bytes=16 ]
File_write[ io comm=A operation=write ]
File_close[ collective comm=A sequence=6 pattern=all_to_all size=2 ])");
    EXPECT_EQ(transcript.of(1), transcript.of(0));
}

TEST_P(EventsOfMpi4, PartitionsAreOneMessageThatPairsWithNoOther) {
    play("partitioned", 2);
    EXPECT_THAT(Transcript{folder}.of(0), HasSubstr(R"(
Start[ ]
Start[ ]
Pready[ ]
Pready_range[ send peer=1 tag=1 comm=A bytes=32 request=4 number=2 ]
Pready_list[ send peer=1 tag=1 comm=B bytes=16 request=3 number=2 ]
Waitall[ send_done request=3 send_done request=4 ]
Send[ send peer=1 tag=1 comm=world bytes=12 number=1 ])"));
    EXPECT_THAT(Transcript{folder}.of(1), HasSubstr("\nWaitall[ receive peer=0 tag=1 comm=B bytes=16 request=4 number=2"
                                                    " receive peer=0 tag=1 comm=A bytes=32 request=3 number=2 ]"));
    Traced{folder}.expect_all_matched(5);
}

TEST_P(Events, APauseLeavesCallsOutAndKeepsCounting) {
    play("pausing", 2);
    EXPECT_EQ(Transcript{folder}.of(0), R"(
pause
communicator comm=A parent=world size=2
resume
Send[ send peer=1 tag=1 comm=world bytes=4 number=2 ]
Wait[ receive peer=1 tag=1 comm=world bytes=4 request=1 number=2 ]
Barrier[ collective comm=world sequence=1 pattern=all_to_all size=2 ]
Comm_create_keyval[ ]
Comm_set_attr[ ]
Comm_free[ pause ]
resume
Iprobe[ ]
pause)");
    std::int64_t polls = 0;
    for (const Printed& event : read_trace(folder))
        polls += event.name == "mpi:polls" && event["rank"] == 0 ? event["count"] : 0;
    EXPECT_THAT(polls, testing::AllOf(testing::Gt(0), testing::Lt(100)));
}

TEST_P(Events, CallsInCallbacksAreNested) {
    EXPECT_EQ(play("callbacks", 2), "sum 5\n");
    EXPECT_THAT(Transcript{folder}.of(1), EndsWith(R"(
Barrier[ collective comm=A sequence=0 pattern=all_to_all size=2 ]
Comm_free[ Barrier[ collective comm=A sequence=1 pattern=all_to_all size=2 ] ]
Op_create[ ]
Reduce_local[ Pack[ ] ])"));
}

// Both ranks share one processor. Each spins for 60 ms, sleeps between 300 polls, spins again, and sleeps for 20 ms.
TEST_P(Events, ARunOfPollsIsCutWhereItsPaceChanges) {
    constexpr std::int64_t most_parts = 20;
    const auto is_part = [](const Printed& event) { return event.name == "mpi:polls" && event["rank"] == 1; };
    std::string out;
    std::vector<Printed> events;
    // A virtual machine's host can take the processor away unseen, and then the pace does change.
    for (int run = 0; run == 0 || (run < 4 && std::ranges::count_if(events, is_part) > most_parts); ++run) {
        std::filesystem::remove_all(folder);
        out = play("polls", 2, "taskset -c " + std::to_string(sched_getcpu()) + " env OMPI_MCA_mpi_yield_when_idle=0");
        events = read_with({weft_command, folder});
    }
    std::int64_t count = 0, tight_ns = 0, sparse_ns = 0, sparse_inside_ns = 0, age_ns = 0, parts = 0;
    std::uint64_t end_ns = 0;
    for (const Printed& event : events) {
        if (event["rank"] != 1) continue;
        if (event.name == "mpi:send") break;
        if (event.name != "mpi:polls") continue;
        const std::int64_t length_ns = event["length_ns"], inside_ns = event["inside_ns"];
        age_ns = event["age_ns"];
        EXPECT_LE(inside_ns, length_ns);
        EXPECT_GE(event.ns - static_cast<std::uint64_t>(age_ns + length_ns), end_ns);
        end_ns = event.ns - static_cast<std::uint64_t>(age_ns);
        count += event["count"];
        ++parts;
        (3 * inside_ns >= length_ns ? tight_ns : sparse_ns) += length_ns;
        if (3 * inside_ns < length_ns) sparse_inside_ns += inside_ns;
    }
    EXPECT_EQ(count + 1, number_after(out, "rank 1 polled "));
    EXPECT_GE(age_ns, 19'000'000);
    // A sanitizer's checks around a poll take as long as the poll, so no loop is clearly tight.
    if (*WEFT_SANITIZER_FLAG != '\0') return;
    EXPECT_THAT(parts, testing::AllOf(testing::Ge(3), testing::Le(most_parts)));
    EXPECT_GE(tight_ns, 80'000'000);
    EXPECT_GE(sparse_ns, 55'000'000);
    EXPECT_LE(sparse_inside_ns, sparse_ns / 10);
}

TEST_P(Events, PollsThatAreFarApartAreEachTimed) {
    play("slow_polls", 1);
    const std::vector<Printed> events =
        read_with({weft_command, "print", "--event", "mpi:*", "--event", "region_*", folder});
    const auto run = std::ranges::find(events, "mpi:polls", &Printed::name);
    ASSERT_NE(run, events.end());
    EXPECT_EQ((*run)["count"], 4);
    EXPECT_GE((*run)["length_ns"], 3 * 5'000'000);
    EXPECT_LE((*run)["inside_ns"], (*run)["length_ns"] / 4);
    EXPECT_GE((*run)["age_ns"], 5'000'000);
    EXPECT_GE((*run)["asleep_ns"], 4 * 5'000'000);
    // The one that finds the request complete calls back, which sleeps.
    EXPECT_THAT(run[1].text(), testing::StartsWith(R"(region_enter { name = "MPI_Test",)"));
    EXPECT_GE(run[2].ns - run[1].ns, 2'000'000);
}

std::vector<std::string> words_of(const std::string& text) {
    std::istringstream words{text};
    return {std::istream_iterator<std::string>{words}, {}};
}

TEST_P(EventsOfAnyMpi, EveryFunctionOfTheLibraryIsRecordedOrLeftOutOnPurpose) {
    write_file(scratch / "table.c", R"(
        #define WEFT_CALL(name, count, ...) MPI_##name count
        #define WEFT_REGION(name, count) name count
        #include "calls.def"
        #include "regions.def")");
    write_file(scratch / "header.c", "#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n");
    prepare(R"sh(gcc -E -P -I "$WEFT/src/recorder/mpi" table.c >table; grep -v '^#' $S/unrecorded.txt >unrecorded
        mpicc -E -P -DOMPI_OMIT_MPI1_COMPAT_DECLS=0 header.c | tr -d ' \n\t' >header; mpicc $S/job.c -o job
        nm -D --defined-only $(ldd job | awk '/libmpi(ch)?[.]so/ { print $3 }') | grep -o ' PMPIX\?_\w*' >exported)sh");
    std::map<std::string, std::int64_t> recorded;
    std::istringstream table{read_file(scratch / "table")};
    for (std::string name; table >> name;) table >> recorded[name];
    const std::vector<std::string> patterns = words_of(read_file(scratch / "unrecorded"));
    const std::vector<std::string> exported = words_of(read_file(scratch / "exported"));
    const std::string header = read_file(scratch / "header");

    EXPECT_GT(exported.size(), 400);
    for (const std::string& shifted_name : exported) {
        const std::string name = shifted_name.substr(1);
        const bool is_left_out = std::ranges::any_of(
            patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
        EXPECT_NE(recorded.contains(name), is_left_out) << name;
        // MPICH still exports what MPI 3 has removed, and may no longer declare it.
        const std::size_t declared = header.find(name + '(');
        if (!recorded.contains(name) || declared == std::string::npos) continue;
        const std::size_t begin = declared + name.size() + 1;
        const std::string parameters = header.substr(begin, header.find(')', begin) - begin);
        const std::int64_t count =
            parameters == "void" ? 0 : std::ranges::count(parameters, ',') + (parameters.ends_with("...") ? 0 : 1);
        EXPECT_EQ(recorded[name], count) << name;
    }
}

}  // namespace
}  // namespace weft::test
