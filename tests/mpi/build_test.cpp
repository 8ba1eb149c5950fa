// Which wrappers a build makes of the compilers that it is given, and which libraries those then serve.
#include <sstream>

#include "mpi/recording.hpp"

namespace weft::test {
namespace {

// CMake wraps its messages.
std::string unwrapped(const std::string& text) {
    std::istringstream words{text};
    std::string line;
    for (std::string word; words >> word;) line += word + ' ';
    return line;
}

struct Build : OpenMpi {
    Outcome configure(const std::string& options, const std::string& path = "$PATH") const {
        return shell(fmt::format(R"(PATH={} '{}' -G Ninja -S "$WEFT" -B build -DWEFT_READER=OFF -DWEFT_COMMAND=OFF \
            -DWEFT_MPI=ON -DWEFT_EXAMPLES=OFF {})",
                                 path, WEFT_CMAKE, options));
    }

    // Its functions do nothing.
    void make_library(const std::string& name, const std::string& soname, const std::string& symbols) const {
        prepare(
            fmt::format("for name in {}; do echo \"int $name(void) {{ return 0; }}\"; done |"
                        "gcc -shared -fPIC -xc - -Wl,-soname,{} -o {}",
                        symbols, soname, name));
    }
};

TEST_F(Build, TakesTheLibraryThatIsAnMpiWhateverItsName) {
    make_library("libmpi_gtl_cuda.so", "libmpi_gtl_cuda.so.0", "gtl_init");
    make_library("libmpi_gnu_123.so", "libmpi_gnu_123.so.12", "PMPI_Init MPIR_Dup_fn");
    make_library("libmpi_other.so", "libmpi.so.12", "PMPI_Init");
    write_file(scratch / "mpi.h", "");
    write_script("cray", "echo gcc -I$PWD -L $PWD -lmpi_gtl_cuda -lmpi_gnu_123");
    write_script("cc", "[ $1 = --cray-print-opts=all ] && echo -isystem $PWD $PWD/libmpi_other.so");
    prepare("sed -i \"s|[$]PWD|$PWD|g\" cray cc");
    const Outcome outcome = configure("\"-DWEFT_MPI_COMPILERS=$P/openmpi/mpicc;$PWD/cray;$PWD/cc\"");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out,
                HasSubstr("libmpi.so.40 and all of the ABI openmpi-40, from " + programs + "/openmpi/mpicc"));
    EXPECT_THAT(outcome.out, HasSubstr("libmpi_gnu_123.so.12 and all of the ABI mpich-12, from"));
    EXPECT_THAT(outcome.out, ContainsRegex("libmpi.so.12 and all of the ABI libmpi.so.12-[0-9a-f]{16}, from"));
}

TEST_F(Build, ACompilerThatYieldsNoWrappersIsAnError) {
    write_script("mpicc", "echo gcc -lm");
    write_script("broken", "exit 1");
    const auto expect_refused = [&](const Outcome& outcome, const std::string& cause) {
        EXPECT_NE(outcome.status, 0);
        EXPECT_THAT(unwrapped(outcome.err), HasSubstr(cause));
    };
    expect_refused(configure("", "$PWD:$PATH"), "with mpicc, since it links no shared library");
    expect_refused(configure("-DWEFT_MPI_COMPILERS=$PWD/broken"), "since it does not answer -show");
    expect_refused(configure("-DWEFT_MPI_COMPILERS=mpicc.absent"), "since there is no such program");
    EXPECT_EQ(configure("-UWEFT_MPI_COMPILERS \"-DCMAKE_FIND_ROOT_PATH=$PWD/none\" "
                        "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=ONLY")
                  .status,
              0);
}

// Open MPI 1.10 was libmpi.so.12, as MPICH is; and MPICH has had other numbers with other ABIs.
TEST_F(Build, ALibraryOfAnotherAbiIsLeftAloneWhateverItsName) {
    for (const auto& [soname, mark] : {std::pair{"libmpi.so.12", "ompi_mpi_comm_world"},
                                       {"libmpich.so.12", ""},
                                       {"libmpich.so.10", "MPIR_Dup_fn"}}) {
        make_library(soname, soname, std::string{"MPI_Init PMPI_Init MPI_Send PMPI_Send "} + mark);
        prepare(fmt::format("gcc -DPROGRAM $S/stub_mpi.c ./{} -Wl,-rpath,$PWD -o app", soname));
        const Outcome outcome = record("./app");
        EXPECT_EQ(outcome.status, 0);
        EXPECT_THAT(outcome.err, HasSubstr(std::string{soname} + ", and Weft was not built for that one\n"
                                                                 "weft: it was built for "));
    }
}

}  // namespace
}  // namespace weft::test
