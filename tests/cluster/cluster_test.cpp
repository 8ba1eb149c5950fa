// Weft on several hosts, with real Slurm, ssh and TCP between them.
#include <gmock/gmock.h>

#include "mpi/mpis.hpp"
#include "mpi/traced.hpp"
#include "reader/sample_trace.hpp"
#include "support/manual.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

struct Cluster : testing::Test {
    void SetUp() override {
        for (const char* program : {"slurmd-wlm", "sshd", "ssh", "ip"}) WEFT_NEEDS_PROGRAM(program);
        for (const char* mpi : {"openmpi", "mpich"}) WEFT_NEEDS_PROGRAM(launcher_of(mpi));
        const Outcome tried =
            run({"unshare", "--map-root-user", "--net", "--time", "ip", "link", "add", "type", "veth"});
        if (tried.status != 0 && std::getenv("CI") == nullptr) GTEST_SKIP() << "no namespaces: " << tried.err;
    }

    // Gives all that the script prints on the login node. It has the MPI's programs on the PATH and the sources of the
    // test programs in $S, and may call `finish` to wait for its batch jobs.
    std::string on_login_node(const std::string& script, const std::string& mpi = "openmpi") const {
        write_file(scratch / "script", "finish() { while squeue -h | grep -q .; do sleep 0.1; done; }\n" + script);
        const Outcome outcome = shell(scratch.path(), "export PATH='" + programs + "/" + mpi + R"(':$PATH SCRATCH=$PWD
            export S=$WEFT/tests/mpi/programs
            timeout -s KILL 120 "$WEFT/tests/cluster/with-cluster" sh -e script 2>&1)",
                                      {with_mpi});
        EXPECT_EQ(outcome.status, 0) << outcome.out;
        return outcome.out;
    }

    // The batch script of the manual as `job`, whose program is one of the scenes.
    void write_job(const std::string& scene) const {
        write_file(scratch / "job", block_with("mpi.md", "#SBATCH"));
        write_file(scratch / "app", "#!/bin/sh\nexec scenes " + scene);
        std::filesystem::permissions(scratch / "app", std::filesystem::perms::owner_all);
    }

    // Which of two close events comes first is not tested: on a loaded machine, clocks are measured too roughly.
    void expect_traced(const std::string& name, std::size_t hosts, std::uint64_t messages) const {
        SCOPED_TRACE(name);
        const Traced trace{scratch / name};
        EXPECT_FALSE(trace.reader.has_errors());
        EXPECT_EQ(trace.job().messages, messages);
        EXPECT_EQ(trace.job().matched, messages);
        const Outcome measured = shell(scratch / name, "grep -c 'weft_clock_.*_end' metadata");
        EXPECT_EQ(measured.out, std::to_string(hosts - 1) + "\n");
    }

    SampleTrace scratch{manual_traces()};
};

TEST_F(Cluster, RunsTheBatchScriptOfTheManual) {
    write_job("chatter");
    EXPECT_THAT(on_login_node("sbatch --ntasks-per-node 2 job; finish; cat slurm-1.out"), HasSubstr("traced 8 ranks"));
    expect_traced("run-1", 4, 560);
}

// scancel sends what the script's --signal would.
TEST_F(Cluster, AJobThatIsOutOfTimeShowsEachRanksCall) {
    write_job("stuck");
    const std::string out = on_login_node(R"(sbatch --nodes 3 --ntasks-per-node 1 job
        until [ $(weft print run-1 2>&1 | grep -c 'mpi:send\|mpi:post\|mpi:collective') = 3 ]; do sleep 0.1; done
        scancel --signal TERM 1; finish; cat slurm-1.out)");
    EXPECT_THAT(out, HasSubstr(block_with("mpi.md", "rank 0: in MPI_Recv")));
}

// Slurm's cgroups kill a keeper with its rank. The cluster here tracks processes by their parents, so the test does it.
TEST_F(Cluster, AStepThatIsKilledWithItsKeepersLosesNoCall) {
    write_job("stuck");
    const std::string kill_step = R"(
        until [ $(weft print run-1 2>&1 | grep -c 'mpi:send\|mpi:post\|mpi:collective') = 3 ]; do sleep 0.1; done
        for keeper in $(grep -slx weft-keeper /proc/[0-9]*/comm | cut -d/ -f3); do kill -KILL $keeper || true; done
        scancel --signal KILL 1.0; )";
    const std::string in_batch_job = on_login_node("WEFT_BUFFERING=buffered sbatch --nodes 3 --ntasks-per-node 1 job" +
                                                   kill_step + "finish; cat slurm-1.out");
    EXPECT_THAT(in_batch_job, HasSubstr(block_with("mpi.md", "rank 0: in MPI_Recv")));
    EXPECT_THAT(in_batch_job, testing::Not(HasSubstr("missing")));

    // Here the allocation ends with the step.
    const std::string from_login_node =
        on_login_node("rm -r run-1; WEFT_BUFFERING=buffered weft record -o run-1 -- srun --nodes 3 ./app &" +
                      kill_step + "wait; weft check run-1");
    EXPECT_THAT(from_login_node, HasSubstr("weft: the end of 3 streams may be missing"));
    EXPECT_THAT(from_login_node, HasSubstr("ranks 0-2: not known"));
}

TEST_F(Cluster, EveryWayToStartRanksTracesThem) {
    on_login_node(R"(app="$(command -v scenes) ping" record="$(command -v weft) record -o" srun=$(command -v srun)
        batch() { sbatch --nodes 2 --ntasks 2 --export "$1" --wrap "export SLURM_CONF=$SLURM_CONF; $2"; finish; }
        batch ALL "$record mpirun -- mpirun $app"
        batch NONE "$record none -- $srun $app"
        batch PATH "$record list -- $srun $app"
        $record own-none -- srun --nodes 2 --export=NONE $app
        $record own-list -- srun -N2 -J test --export PATH,A=1 $app
        SRUN_EXPORT_ENV=NONE $record variable -- srun --nodes 2 $app
        $record ssh -- mpirun --host node1,node2 $app)");
    for (const char* name : {"mpirun", "none", "list", "own-none", "own-list", "variable", "ssh"})
        expect_traced(name, 2, 2);
}

TEST_F(Cluster, SrunMayPreloadALibraryOfItsOwn) {
    const std::string out = on_login_node(R"(mpicc $S/job.c -o job; mpicc -shared -fPIC $S/tool.c -o tool.so
        weft record -o all -- srun --nodes 2 --export=ALL,LD_PRELOAD=$PWD/tool.so ./job
        weft record -o list -- sh -c 'srun --nodes 2 --export LD_PRELOAD=$PWD/tool.so ./job')");
    EXPECT_EQ(std::ranges::count(lines_of(out), "the tool saw 3 sends"), 2) << out;
    for (const char* name : {"all", "list"}) expect_traced(name, 2, 3);
}

TEST_F(Cluster, NewerMpisAreTracedOnTwoHosts) {
    struct Case {
        std::string mpi, hosts, preload;
    };
    for (const auto& [mpi, hosts, preload] :
         {Case{"openmpi5", "--map-by node --host", "-x"}, {"mpich4", "-hosts", "-genv"}}) {
        WEFT_NEEDS_PROGRAM(launcher_of(mpi));
        const std::string out = on_login_node("mpirun='mpirun " + hosts + " node1,node2 -n 2' preload=" + preload + R"(
            rm -rf c python tool*; mpicc $S/job.c -o job; mpicc -shared -fPIC $S/tool.c -o tool.so
            weft record -o c -- $mpirun ./job
            weft record -o python -- $mpirun $(command -v python) $S/job.py
            weft record -o 'tool n=2' -- $mpirun $preload LD_PRELOAD=$PWD/tool.so ./job)",
                                              mpi);
        EXPECT_THAT(lines_of(out), testing::IsSupersetOf({"sum 9", "420 {'answer': 42}", "the tool saw 3 sends"}));
        expect_traced("c", 2, 3);
        expect_traced("python", 2, 2);
        expect_traced("tool n=2", 2, 3);
    }
}

TEST_F(Cluster, RecordingAfterSrunIsRefused) {
    EXPECT_THAT(on_login_node("srun --nodes 2 weft record -o trace -- scenes ping || echo status $?"),
                testing::ContainsRegex("goes before the launcher.*status 2"));
}

// The hang is a race within MPICH, which a loaded machine can still lose. Our messages could make it certain.
TEST_F(Cluster, TracingDoesNotMakeMpichHangAtItsEnd) {
    for (const std::string launcher : {"mpirun -hosts node1:2,node2:2", "srun --mpi pmi2 --nodes 2 --ntasks 4"}) {
        const std::string out =
            on_login_node("for run in 1 2 3 4 5 6; do rm -rf trace; timeout 15 weft record -o trace -- " + launcher +
                              " $(command -v scenes) 2>log && echo ended || test $? = 124; done",
                          "mpich");
        EXPECT_GE(std::ranges::count(lines_of(out), "ended"), 5) << launcher;
    }
}

TEST_F(Cluster, ShardsTakeTheirNumbersFromSrun) {
    const std::string out =
        on_login_node("srun --nodes 2 weft convert --to csv " + span_with("exporting.md", "--shard") +
                      " --output shards run.ctf; find shards -name 'part-*' | sort");
    EXPECT_EQ(out, "shards/completed.csv/part-00000-of-00002.csv\nshards/started.csv/part-00001-of-00002.csv\n");
}

TEST_F(Cluster, TheViewerIsReachedThroughTheTunnelOfTheManual) {
    WEFT_NEEDS_PROGRAM("curl");
    const Lines session = lines_of(block_with("viewing.md", "laptop$"));
    const auto typed = [&](int line) { return session.at(line).substr(session[line].find("$ ") + 2); };
    write_file(scratch / "on-laptop", "echo \"cd '$PWD'; " + typed(1) + "\" | " + typed(0) + R"sh( >address 2>told &
        until grep -s ^http address; do sleep 0.1; done
        until curl -fsS "$(grep ^http address)api/summary" | grep '"events":4'; do sleep 0.1; done)sh");
    const std::string out = on_login_node(R"(ssh laptop "cd '$PWD'; sh on-laptop")");
    EXPECT_THAT(out, testing::StartsWith(session.at(2).substr(0, session[2].find("8123/") + 5)));
    EXPECT_THAT(out, HasSubstr(R"("events":4)"));
}

TEST_F(Cluster, ARecordServerIsReadAsTheManualSays) {
    WEFT_NEEDS_PROGRAM("nc");
    write_file(scratch / "console.log", block_with("rtems.md", "BEGIN OF RECORDS"));
    const std::string out = on_login_node(R"(rm -r run.ctf
        grep -v RECORDS console.log | base64 -d | ssh node1 nc -N -l 1234 &
        until ssh node1 ss -ltn | grep -q :1234; do sleep 0.1; done
        )" + replaced(span_with("rtems.md", "nc TARGET"), "TARGET", "node1"));
    EXPECT_THAT(out, HasSubstr("Wrote 8 events in 2 streams to run.ctf"));
}

TEST(Nfs, RanksThatShareNoCacheAgreeThatAllAreThere) {
    WEFT_NEEDS_PROGRAM("linux.uml");
    for (const std::string version : {"3", "4.2"}) {
        const Outcome outcome =
            run({WEFT_SOURCE_DIR "/tests/nfs/with-nfs", version, WEFT_BINARY_DIR "/tests/cluster/roll", "15",
                 "/run/host0", "/run/host1", "/run/host2", "/run/host3"});
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_EQ(outcome.out, "15 of 15 rolls were complete for all\n") << version;
    }
}

}  // namespace
}  // namespace weft::test
