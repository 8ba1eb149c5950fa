// Weft's variables reach the ranks, whatever launchers and scripts are in between, and the user's own do too.
#include "mpi/recording.hpp"
#include "support/text.hpp"

namespace weft::test {
namespace {

// A stand-in that prints its arguments and then a variable, with Weft's library as WEFT and the names of its variables
// as OURS.
constexpr const char* print_arguments = R"(set -- "$@" $(printenv "${SHOWN-}"); printf '%s\n' "$*" |
    sed 's|/[^ :=,]*/libweft-mpi.so[.0-9]*|WEFT|g; s/\(ASAN_OPTIONS,\)\?\(LD_PRELOAD,\)\?WEFT_[A-Z_,]*/OURS/g')";

// The stand-in for ssh runs its command here, with an empty environment.
struct Remote : WithEachMpi {
    std::string mpirun() const {
        write_script("remote", R"(while [ "${1#-}" != "$1" ]; do shift; done; shift; touch "$0-was-used"
            exec env -i PATH=/usr/bin:/bin HOME="$HOME" TMPDIR="${0%/*}" sh -c "$*")");
        return family == "mpich"
                   ? "mpirun -launcher ssh -launcher-exec $PWD/remote -localhost 127.0.0.1 -hosts 127.0.0.2 "
                   : "mpirun --mca plm_rsh_agent $PWD/remote --mca oob_tcp_if_include lo --host 127.0.0.2:2 ";
    }
};
INSTANTIATE_TEST_SUITE_P(, Remote, testing::Values("openmpi", "mpich"), by_name);

TEST_P(Remote, RanksGetTheEnvironment) {
    for (const char* name : {"trace", "n=2", "n=2 again", "a,b"}) {
        const Outcome outcome = shell(fmt::format("weft record -o '{}' -- {} {} -n 2 $P/{}/scenes ping", name, mpirun(),
                                                  family == "mpich" ? "" : "-x HOME", family));
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_TRUE(fs::remove(scratch / "remote-was-used"));
        Traced{scratch / name}.expect_all_matched(2);
    }
}

TEST_P(Remote, AScriptsLauncherMayPreloadALibraryOfItsOwn) {
    prepare(
        "mpicc $S/job.c -o job; mpicc -shared -fPIC $S/tool.c -o tool.so\n"
        "echo \"-x LD_PRELOAD=$PWD/tool.so\" >tune; echo \"-n 2 -env LD_PRELOAD $PWD/tool.so ./job\" >config");
    const Lines ways = family == "mpich" ? Lines{"-genv LD_PRELOAD $PWD/tool.so -genvlist HOME -n 2 ./job",
                                                 "-n 2 -env LD_PRELOAD=$PWD/tool.so ./job", "-configfile config"}
                                         : Lines{"-x LD_PRELOAD=$PWD/tool.so -n 2 ./job", "--tune $PWD/tune -n 2 ./job",
                                                 "--mca mca_base_env_list LD_PRELOAD=$PWD/tool.so -n 2 ./job"};
    for (const std::string& way : ways) {
        SCOPED_TRACE(way);
        write_script("script", "export ASAN_OPTIONS=detect_leaks=0; " + mpirun() + way);
        expect_job("./script", with_tool);
        EXPECT_TRUE(fs::remove(scratch / "remote-was-used"));
    }
}

TEST_F(OpenMpi, AWrapperScriptMaySetWhatItLikes) {
    prepare("mpicc $S/job.c -o job; mpicc -shared -fPIC $S/tool.c -o tool.so");
    write_script("wrapper", "export LD_PRELOAD=$PWD/tool.so ASAN_OPTIONS=detect_leaks=0; \"$@\"");
    expect_job("mpirun -n 2 ./wrapper ./job", with_tool);
    expect_job("mpirun -n 2 env LD_PRELOAD= ./job");
}

// The program has a library that is initialised before the C library, when there is no environment yet.
TEST_F(Record, EveryWayToStartAProgramKeepsTheLibrary) {
    prepare(
        "echo 'int early;' | gcc -shared -nodefaultlibs -xc - -o early.so\n"
        "gcc -w -D_GNU_SOURCE $S/starter.c -Wl,--no-as-needed -lc $PWD/early.so -o starter");
    const Outcome outcome = record(
        "sh -c 'for way in execve execvpe execle posix_spawn posix_spawnp "
        "execv execvp execl execlp system popen; do ./starter $way; done'");
    const Lines lines = lines_of(outcome.out);
    ASSERT_EQ(lines.size(), 11) << outcome.out << outcome.err;
    for (std::size_t i = 0; i < lines.size(); ++i) {
        EXPECT_THAT(lines[i], testing::MatchesRegex(std::string{"[^:]*/libweft-mpi[^:]*:libm.so.6 "} +
                                                    (i < 5 ? "given" : "own")));
    }
}

TEST_F(Record, AddsToWhatALauncherSetsAndToNothingElse) {
    const std::pair<std::string, std::string> cases[] = {
        {"mpiexec --env LD_PRELOAD=a.so -x A=b app LD_PRELOAD=c", "--env LD_PRELOAD=WEFT:a.so -x A=b app LD_PRELOAD=c"},
        {"mpirun -x LD_PRELOAD app", "-x LD_PRELOAD app"},
        {"mpirun -x LD_PRELOAD= -x ASAN_OPTIONS=a=1",
         "-x LD_PRELOAD=WEFT -x ASAN_OPTIONS=verify_asan_link_order=0:a=1"},
        {"mpiexec -envlist A,B app", "-envlist A,B,OURS app"},
        {"flux run --env=LD_PRELOAD=a.so app", "run --env=LD_PRELOAD=WEFT:a.so app"},
        {"other -x LD_PRELOAD=a.so", "-x LD_PRELOAD=a.so"},
        {"srun -n 4 -l --export=A,B=1 app", "-n 4 -l --export=A,B=1,OURS app"},
        {"srun --export none ./app --export=A", "--export OURS ./app --export=A"},
        {"srun --export=all app", "--export=all app"},
        {"srun --export=LD_PRELOAD=a.so app", "--export=LD_PRELOAD=WEFT:a.so,OURS app"},
        {"srun -l app --export A", "-l app --export A"},
        {"srun --nodes=2 --label app --export=A", "--nodes=2 --label app --export=A"},
        {"srun -N2 app --export=A", "-N2 app --export=A"},
        {"srun -vK app --export=A", "-vK app --export=A"},
        {"srun -lJ test --partition test --export=A app", "-lJ test --partition test --export=A,OURS app"},
        {"srun one --export=A : --export=B two", "one --export=A : --export=B,OURS two"},
        {"srun --export", "--export"},
    };
    for (const auto& [given, seen] : cases) {
        write_script(given.substr(0, given.find(' ')), print_arguments);
        EXPECT_EQ(record("env ./" + given).out, seen + "\n");
    }
    for (const auto& [name, given, seen] : {std::tuple{"SLURM_EXPORT_ENV", "FOO", "FOO,OURS\n"},
                                            {"SLURM_EXPORT_ENV", "NONE", "OURS\n"},
                                            {"SLURM_EXPORT_ENV", "ALL", "ALL\n"},
                                            {"SRUN_EXPORT_ENV", "FOO", "FOO,OURS\n"}})
        EXPECT_EQ(record(fmt::format("env SHOWN={0} {0}={1} ./srun", name, given)).out, seen);
}

// Each rank looks as if it were on a host of its own, and as if no Open MPI had started it.
TEST_F(OpenMpi, ClocksAreMeasuredUnderEachLauncherThatNamesTheJob) {
    const auto record_with = [&](const std::string& variables) {
        return record("mpirun -n 2 env LD_PRELOAD=$P/stub/libmpi_other_host.so HIDDEN=PMIX_NAMESPACE " + variables +
                      " scenes ping");
    };
    for (const auto& [variables, job] : {std::pair{"PALS_APID=3f2a SLURM_JOB_ID=1 SLURM_STEP_ID=0", "pals.3f2a"},
                                         {"FLUX_JOB_ID=f2Xb SLURM_JOB_ID=1 SLURM_STEP_ID=0", "flux.f2Xb"}}) {
        EXPECT_THAT(record_with(variables).err, Not(HasSubstr("not compared")));
        const std::string metadata = read_file(folder / "metadata");
        EXPECT_THAT(metadata, HasSubstr(fmt::format("mpi_job = \"{}\"", job)));
        EXPECT_THAT(metadata, HasSubstr("weft_clock_1_end"));
    }
    EXPECT_THAT(record_with("").err, HasSubstr("the launcher does not name the job, so clocks"));
}

}  // namespace
}  // namespace weft::test
