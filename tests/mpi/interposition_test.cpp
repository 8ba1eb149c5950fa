// However a program reaches its MPI, and whoever else is in between, each call is recorded once and nothing changes.
#include "mpi/recording.hpp"
#include "support/text.hpp"

namespace weft::test {
namespace {

const std::string build_interpreter = "gcc " WEFT_SANITIZER_FLAG " $S/interpreter.c -o interpreter -ldl";

TEST_P(AnyMpi, AProgramFindsTheFunctionsThatItsMpiHasAndNoOthers) {
    prepare(
        "mpicc -Wl,--no-as-needed $S/probing.c -o probing; mpicc -shared -fPIC -DMODULE $S/job.c -o job.so\n"
        "gcc " WEFT_SANITIZER_FLAG " $S/probing.c -o without -ldl");
    const auto seen = [&](const std::string& command) {
        std::string traced = record(command).out;
        EXPECT_EQ(traced, shell(command).out);
        return traced;
    };
    const char* large_counts = family.starts_with("mpich") ? "yes" : "no";
    EXPECT_THAT(seen("./probing"),
                testing::AllOf(HasSubstr("MPI_Send: weak yes, default yes, next yes, handle yes"),
                               HasSubstr(fmt::format("\nMPI_Bcast_c: weak {0}, default {0}, next {0}, handle {0}",
                                                     large_counts))));
    EXPECT_THAT(seen("./without"), testing::AllOf(HasSubstr("MPI_Init: weak no"), Not(HasSubstr("yes"))));
    EXPECT_THAT(
        seen("./without ./job.so"),
        testing::AllOf(HasSubstr("MPI_Send: weak no, default no, next no, handle yes"),
                       HasSubstr(std::string{"PMPI_Bcast_c: weak no, default no, next no, handle "} + large_counts)));
}

TEST_F(Record, ThePreloadedLibraryNeedsOnlyTheCLibrary) {
    EXPECT_EQ(shell("objdump -p " WEFT_BINARY_DIR "/lib/libweft-mpi.so | awk '/NEEDED/ { print $2 }' |"
                    " grep -v '^libdl\\|^libpthread\\|^ld-'")
                  .out,
              "libc.so.6\n");
}

TEST_F(OpenMpi, ItDoesNotMatterHowAProgramIsLinked) {
    for (const char* flags : {"-Wl,-z,lazy", "-Wl,-z,now,-z,relro", "-fno-plt", "-fno-pie -no-pie -Wl,-z,now"}) {
        SCOPED_TRACE(flags);
        prepare(fmt::format("mpicc {} $S/job.c -o job", flags));
        expect_job("mpirun -n 2 ./job");
    }
}

TEST_P(Mpi, AModuleThatBringsItsMpiIsTraced) {
    prepare(build_interpreter +
            "; mpicc -shared -fPIC -DMODULE $S/job.c -o job.so\n"
            "mpicc -shared -fPIC -DAT_LOAD -fno-plt $S/job.c -o at_load.so");
    for (const char* steps : {"lazy:./job.so job", "global:./job.so job", "now:./at_load.so"})
        expect_job(std::string{"mpirun -n 2 ./interpreter "} + steps);
}

// AddressSanitizer's own dlopen() stands in the way of both.
TEST_F(OpenMpi, TheLoaderStillSearchesAsTheProgramAsks) {
    if (*WEFT_SANITIZER_FLAG != '\0') GTEST_SKIP() << "not under a sanitizer";
    prepare(build_interpreter +
            " -pg -Wl,--enable-new-dtags,-rpath,'$ORIGIN/modules'; mkdir modules\n"
            "mpicc -shared -fPIC -DMODULE $S/job.c -o modules/job.so");
    expect_job("mpirun -n 2 ./interpreter deep:job.so job");
    EXPECT_TRUE(fs::exists(scratch / "gmon.out"));
}

TEST_P(Mpi, OfSeveralMpisInAProcessTheOneThatIsStartedIsTraced) {
    const std::string other = family == "mpich" ? "openmpi" : "mpich";
    WEFT_NEEDS_PROGRAM(launcher_of(other));
    prepare(build_interpreter + "; mpicc -shared -fPIC -DMODULE $S/job.c -o job.so\n$P/" + other +
            "/mpicc -shared -fPIC -DMODULE $S/job.c -o other.so");
    std::string reloading;
    for (int i = 0; i < 5; ++i) reloading += "now:./other.so close now:./job.so close ";
    expect_job("mpirun -n 2 ./interpreter " + reloading + "now:./other.so now:./job.so job");
}

TEST_F(Record, FunctionsThatAreTakenFromAHandleAreTraced) {
    family = "mpich";
    WEFT_NEEDS_PROGRAM(launcher_of(family));
    expect_job("mpirun -n 2 $FOREIGN /usr/bin/python3 $S/by_handle.py");
}

TEST_P(Mpi, AnotherToolKeepsWorkingAndItsOwnCallsAreLeftOut) {
    prepare(
        "mpicc $S/job.c -o job; mpicc -shared -fPIC $S/tool.c -o tool.so\n"
        "mpicc -shared -fPIC -DBY_DLSYM -Wl,--hash-style=sysv $S/tool.c -o by_dlsym.so\n"
        "mpicc $S/job.c -Wl,-z,now $PWD/tool.so -o linked");
    for (const char* program : {"env LD_PRELOAD=./tool.so ./job", "./linked", "env LD_PRELOAD=./by_dlsym.so ./job",
                                "sh -c 'LD_PRELOAD=./tool.so:$LD_PRELOAD exec ./job'"})
        expect_job(std::string{"mpirun -n 2 "} + program, with_tool);
}

TEST_P(AnyMpi, AFortranProgramIsTracedOnceUnderAToolForFortran) {
    WEFT_NEEDS_PROGRAM("gfortran");
    prepare("mpifort $S/job.f90 -o job; mpicc -shared -fPIC -DFORTRAN $S/tool.c -o tool.so");
    expect_job("mpirun -n 2 env LD_PRELOAD=./tool.so ./job", with_tool);
}

TEST_P(Mpi, AProgramsOwnWrappersAreTracedAsWhatTheyCall) {
    prepare("mpicc $S/job.c $S/tool.c -o counting; mpicc -O2 -DPOLITE $S/job.c $S/tool.c -o polite");
    const Calls shared{{"MPI_Init", 2}, {"MPI_Recv", 3}, {"MPI_Allreduce", 2}, {"MPI_Finalize", 2}};
    for (auto [program, calls] : {std::pair{"counting", Calls{{"MPI_Send", 3}, {"MPI_Comm_dup", 2}, {"MPI_Reduce", 2}}},
                                  {"polite", Calls{{"MPI_Isend", 3}, {"MPI_Wait", 3}}}}) {
        const std::string command = std::string{"mpirun -n 2 ./"} + program;
        EXPECT_EQ(record(command).out, shell(command).out);
        const Traced trace{folder};
        trace.expect_all_matched(3);
        calls.insert(shared.begin(), shared.end());
        EXPECT_EQ(trace.all_calls(), calls);
    }
}

// ROMIO is within MPICH and Open MPI 5, and a plugin of Open MPI 4.
TEST_P(AnyMpi, CallsThatMpiMakesToItselfAreNotTheProgramsOwn) {
    prepare("mpicc $S/file.c -o file");
    ASSERT_EQ(record("env OMPI_MCA_io=^ompio mpirun -n 2 ./file").status, 0);
    EXPECT_EQ(fs::file_size(scratch / "together"), 2 * sizeof(int));
    EXPECT_EQ(Traced{folder}.all_calls(), (Calls{{"MPI_Init", 2},
                                                 {"MPI_File_open", 2},
                                                 {"MPI_File_write_at_all", 2},
                                                 {"MPI_File_write_ordered", 2},
                                                 {"MPI_File_close", 2},
                                                 {"MPI_Finalize", 2}}));
}

TEST_P(NewerMpi, AnMpiOfTheSameAbiIsTracedWithWhatItHasOfMpi4) {
    prepare("mpicc $S/newer.c -o newer");
    const Outcome outcome = record("mpirun -n 2 ./newer");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "sum 21\n");
    EXPECT_THAT(outcome.err, Not(HasSubstr("without MPI_Init")));
    EXPECT_THAT(shell("weft print --event mpi:send_done trace").out, HasSubstr("request = 2 }"));
    const Traced trace{folder};
    trace.expect_all_matched(2);
    EXPECT_EQ(trace.job().bytes, 2 * 3 * sizeof(int));
    EXPECT_THAT(shell("weft print --event mpi:receive trace").out,
                HasSubstr(family == "mpich4" ? "bytes = 0," : "bytes = 12,"));
    EXPECT_EQ(trace.all_calls(), (Calls{{"MPI_Init", 2},
                                        {"MPI_Comm_idup_with_info", 2},
                                        {"MPI_Isendrecv", 2},
                                        {"MPI_Allreduce_init", 2},
                                        {"MPI_Start", 4},
                                        {"MPI_Wait", 8},
                                        {"MPI_Request_free", 2},
                                        {"MPI_Session_init", 2},
                                        {"MPI_Group_from_session_pset", 2},
                                        {"MPI_Comm_create_from_group", 2},
                                        {"MPI_Barrier", 2},
                                        {"MPI_Comm_free", 2},
                                        {"MPI_Group_free", 2},
                                        {"MPI_Session_finalize", 2},
                                        {"MPI_Finalize", 2}}));

    const Outcome session = record("mpirun -n 2 ./newer session");
    EXPECT_EQ(session.status, 0);
    EXPECT_THAT(session.err, HasSubstr("nothing was traced: calls without MPI_Init, as with MPI sessions"));
}

TEST_P(NewerMpi, EveryMessageOfEveryCallIsMatched) {
    prepare("mpicc -w $S/calls.c -o calls");
    const Outcome plain = shell("mpirun -n 4 ./calls"), traced = record("mpirun -n 4 ./calls");
    ASSERT_EQ(traced.status, 0) << traced.err;
    EXPECT_EQ(traced.out, plain.out);
    Traced{folder}.expect_all_matched(number_after(plain.out, "messages "));
}

TEST_P(NewerMpi, Mpi4pyGetsRightDataAndNoLibraryOfAnotherInstallation) {
    write_file(scratch / "app.py", read_file(WEFT_SOURCE_DIR "/tests/mpi/programs/job.py") + R"(
    import os, sys
    maps = {line.split()[-1] for line in open("/proc/self/maps") if "/libmpi" in line or "/libstdc++" in line}
    print({os.path.dirname(path) for path in maps} == {os.path.realpath(sys.prefix) + "/lib"}))");
    const Outcome outcome = record("mpirun -n 2 $FOREIGN python app.py");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, testing::StartsWith("420 {'answer': 42}\n"));
    // The sanitizer's runtime is preloaded, and brings the system's C++ runtime.
    EXPECT_TRUE(outcome.out.ends_with("True\n") || !before_foreign_program.empty()) << outcome.out;
    const Traced trace{folder};
    trace.expect_all_matched(2);
    EXPECT_EQ(trace.messages.at(0).bytes, 40);
    EXPECT_EQ(trace.calls(family == "mpich4" ? "MPI_Bcast_c" : "MPI_Bcast"), 2);
}

TEST_P(Mpi, NoMessageLandsInAFileThatHasDescriptor2) {
    prepare("mpicc $S/data_file.c -o app");
    const std::string linked =
        "env ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 LD_PRELOAD=" WEFT_BINARY_DIR "/lib/libweft-mpi.so ";
    for (const std::string& command :
         {linked + "./app", linked + "WEFT_FOLDER=/proc/none sh -c 'exec ./app 2>&-'",
          linked + "WEFT_FOLDER=other WEFT_LEVEL=loud WEFT_MAX_SIZE=big WEFT_MPI_POLLS=some ./app"}) {
        EXPECT_EQ(shell("mpirun -n 1 " + command).status, 0) << command;
        EXPECT_EQ(read_file(scratch / "data"), "data") << command;
    }
    EXPECT_THAT(record("env WEFT_MPI_POLLS=some mpirun -n 1 ./app").err, HasSubstr("weft: WEFT_MPI_POLLS is ignored"));
    EXPECT_EQ(read_file(scratch / "data"), "data");
}

}  // namespace
}  // namespace weft::test
