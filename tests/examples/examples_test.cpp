// Weft as a new user meets it: the MPI examples, and the manual's programs against an installed copy.

#include <memory>

#include "reader/sample_trace.hpp"
#include "support/manual.hpp"
#include "support/text.hpp"
#include "writer/helpers.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

struct Mpi : WriterTest {
    static std::string example(const std::string& name) { return WEFT_BINARY_DIR "/bin/" + name; }

    // The ranks' messages go to a file, since a launcher may drop those of a job that aborts.
    Outcome run_on_four_ranks(const std::string& name) const {
        write_file(scratch / "err", "");
        Outcome outcome = run({with_mpi, WEFT_MPIEXEC, "-n", "4", "sh", "-c", R"(exec "$0" "$1" 2>>"$2")",
                               example(name), folder, scratch / "err"});
        outcome.err += read_file(scratch / "err");
        return outcome;
    }

    std::vector<Printed> events_named(const std::string& name) const {
        std::vector<Printed> events = read_trace(folder);
        std::erase_if(events, [&](const Printed& event) { return event.name != name; });
        return events;
    }
};

TEST_F(Mpi, HaloInCpp) {
    WEFT_NEEDS_PROGRAM(example("halo"));
    ASSERT_EQ(run_on_four_ranks("halo").status, 0);
    std::map<std::pair<std::int64_t, std::int64_t>, int> in_flight;
    int received = 0;
    for (const Printed& event : read_trace(folder)) {
        ASSERT_EQ(event["rank"], event["cpu_id"]);
        if (event.name == "send") ++in_flight[{event["rank"], event["peer"]}];
        if (event.name != "receive") continue;
        ASSERT_GT((in_flight[{event["peer"], event["rank"]}]--), 0) << "received before it was sent";
        ++received;
    }
    EXPECT_EQ(received, 4 * 100 * 2);

    const Audit before = audit(folder);
    const Outcome again = run_on_four_ranks("halo");
    EXPECT_NE(again.status, 0);
    EXPECT_THAT(again.err, HasSubstr("another folder"));
    EXPECT_EQ(audit(folder).file_bytes, before.file_bytes);
}

TEST_F(Mpi, RingInC) {
    WEFT_NEEDS_PROGRAM(example("ring"));
    ASSERT_EQ(run_on_four_ranks("ring").status, 0);
    const std::vector<Printed> passes = events_named("pass");
    EXPECT_EQ(values(passes, "token"), count_from(1, 12));
    for (const Printed& pass : passes) EXPECT_EQ(pass["to"], (pass["cpu_id"] + 1) % 4);
}

TEST_F(Mpi, PiInFortran) {
    WEFT_NEEDS_PROGRAM(example("pi"));
    ASSERT_EQ(run_on_four_ranks("pi").status, 0);
    EXPECT_THAT(values(events_named("share"), "cpu_id"), testing::UnorderedElementsAre(0, 1, 2, 3));
    EXPECT_THAT(texts(events_named("total")), ElementsAre("total { ranks = 4, pi = 3.14159 }"));
}

// A program of the manual, and the events that the block after it promises.
struct Listing {
    std::string source, events;
};

std::vector<Listing> listings(const std::string& page) {
    std::vector<Listing> found;
    for (const FencedBlock& block : blocks_of(page)) {
        if (block.language == "text") {
            if (!found.empty()) found.back().events = block.text;
        } else if (block.language != "sh" && block.language != "console") {
            found.push_back({block.text, ""});
        }
    }
    return found;
}

struct Installed : WriterTest {
    // Installed in one place and then moved, as a package is.
    static void SetUpTestSuite() {
        root = std::make_unique<TemporaryFolder>();
        ASSERT_EQ(run({WEFT_CMAKE, "--install", WEFT_BINARY_DIR, "--prefix", *root / "staging"}).status, 0);
        fs::rename(*root / "staging", prefix());
    }
    static void TearDownTestSuite() { root.reset(); }
    static fs::path prefix() { return *root / "prefix"; }

    // With the installed `weft` on the PATH.
    Outcome shell(const std::string& command) const {
        return test::shell(
            scratch.path(), "set -e; PATH=$PREFIX/bin:$PATH; " + command,
            {"env", "PREFIX=" + prefix().string(), "PKG_CONFIG_PATH=" + (prefix() / WEFT_LIBDIR / "pkgconfig").string(),
             "CC="s + WEFT_C_COMPILER, "CXX="s + WEFT_CXX_COMPILER, "FC="s + WEFT_FORTRAN_COMPILER,
             "SANITIZE="s + WEFT_SANITIZER_FLAG, "LC_ALL=C"});
    }

    // Writes a project, and gives the commands that build it.
    std::string cmake_project(const std::string& language, const std::string& targets) const {
        write_file(scratch / "CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\nproject(user " + language +
                                                   ")\nfind_package(weft REQUIRED)\n" + targets);
        return "CXXFLAGS=$SANITIZE FFLAGS=$SANITIZE " WEFT_CMAKE
               " -G Ninja . -DCMAKE_PREFIX_PATH=$PREFIX >log; ninja >log";
    }

    void write_manual_traces() const {
        for (const auto& [name, content] : manual_traces()) write_file(scratch / name, content);
    }

    void expect_to_work(const Listing& listing, const std::string& file, const std::string& build) const {
        SCOPED_TRACE(listing.source);
        write_file(scratch / file, listing.source);
        const Outcome outcome = shell("rm -rf trace a.out; " + build + "; ./a.out trace 0");
        ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
        EXPECT_EQ(outcome.err, "");
        std::string events;
        for (const Printed& event : read_trace(folder)) events += event.text() + "\n";
        EXPECT_EQ(events, listing.events);
    }

    static inline std::unique_ptr<TemporaryFolder> root;
};

const std::string strict = " $SANITIZE -O2 -Wall -Wextra -Wpedantic -Wconversion -Wshadow ";
const std::string flags = " $(pkg-config --cflags --libs weft) ";

// A page's command for building its programs, with the compiler of this build.
std::string build_command(const std::string& page, const std::string& compiler, const std::string& ours) {
    return replaced(span_with(page, compiler + " "), compiler + " ", ours + " ");
}

TEST_F(Installed, TheCppProgramsOfTheManual) {
    const std::vector<Listing> programs = listings("writing.md");
    ASSERT_FALSE(programs.empty());
    const std::string build = build_command("writing.md", "g++", "$CXX" + strict);
    for (const Listing& program : programs) expect_to_work(program, "first.cpp", build);
}

TEST_F(Installed, TheProgramOfTheReadme) {
    expect_to_work(listings("../README.md").at(0), "a.cpp", "$CXX -std=c++20 a.cpp" + strict + flags);
}

TEST_F(Installed, TheCommandsOfTheReadme) {
    write_file(scratch / "send.cpp", listings("../README.md").at(0).source);
    fs::create_directory(scratch / "build");
    fs::create_directory_symlink(WEFT_BINARY_DIR, scratch / "build" / "release");
    const Outcome outcome =
        shell("HOME=$PWD; unset PKG_CONFIG_PATH; alias g++='$CXX $SANITIZE' cmake='" WEFT_CMAKE " >log'\n" +
              block_with("../README.md", "--install"));
    EXPECT_EQ(outcome.err, "");
    EXPECT_THAT(outcome.out, testing::MatchesRegex("([^\n]* send: [^\n]* note = \"halo\" \\}\n){2}"));
}

TEST_F(Installed, TheFlagsMayComeBeforeTheSource) {
    expect_to_work(listings("writing.md").at(0), "a.cpp",
                   "$CXX -std=c++20 $SANITIZE -Wl,--as-needed" + flags + "a.cpp");
}

TEST_F(Installed, TheCProgramOfTheManual) {
    expect_to_work(listings("writing-c.md").at(0), "first.c", build_command("writing-c.md", "gcc", "$CC" + strict));
}

TEST_F(Installed, AllEventsCanBeCompiledOut) {
    expect_to_work({listings("writing-c.md").at(0).source, ""}, "a.c",
                   "$CC -std=c99 -DWEFT_DISABLE a.c" + strict + flags);
}

TEST_F(Installed, TheFortranProgramOfTheManual) {
    WEFT_NEEDS_PROGRAM(WEFT_FORTRAN_COMPILER);
    expect_to_work(listings("writing-c.md").at(1), "first.f90",
                   build_command("writing-c.md", "gfortran", "$FC $SANITIZE"));
    expect_to_work(listings("writing-c.md").at(1), "a.f90", "rm weft.mod; " + cmake_project("Fortran", R"(
        add_executable(a.out a.f90)
        target_link_libraries(a.out weft::fortran))"));
}

TEST_F(Installed, CMakeFindsThePackage) {
    expect_to_work(listings("writing.md").at(0), "a.cpp", cmake_project("CXX", R"(
        add_executable(a.out a.cpp)
        target_link_libraries(a.out weft::writer))"));
}

TEST_F(Installed, FunctionsAreTracedWithoutThoseOfHeaders) {
    write_file(scratch / "a.cpp", "#include <utility>\nint main(int n, char**) { return std::exchange(n, 0) - 1; }\n");
    const std::string instrument = " -finstrument-functions -finstrument-functions-exclude-file-list=include/ ";
    const std::string with_cmake = cmake_project("CXX", "add_compile_options(" + instrument + R"()
        add_executable(a.out a.cpp)
        target_link_libraries(a.out weft::functions))");
    for (const std::string& build : {"$CXX $SANITIZE a.cpp -lweft-functions" + instrument + flags, with_cmake}) {
        const Outcome outcome = shell("rm -rf trace a.out; " + build +
                                      "; WEFT_FUNCTIONS=trace ./a.out; weft print trace | grep -o 'func_[a-z]*:'");
        EXPECT_EQ(outcome.out, "func_entry:\nfunc_exit:\n") << build << outcome.err;
    }
}

TEST_F(Installed, TheFirmwareOfTheManual) {
    for (const FencedBlock& block : blocks_of("firmware.md")) {
        if (!block.file.empty()) write_file(scratch / block.file, block.text);
    }
    const Outcome outcome = shell(R"($CC -std=c99 -I . -I $PREFIX/include main.c $PREFIX/share/weft/firmware/*.c -o demo
        ./demo | weft import firmware --elf demo --output demo.ctf -)");
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(outcome.out, "Wrote 2 events in 1 stream to demo.ctf.\n");
}

TEST_F(Installed, TheFirmwareExampleBuildsFromWhereItIs) {
    WEFT_NEEDS_PROGRAM("arm-none-eabi-gcc");
    EXPECT_EQ(shell("make -sf $PREFIX/share/doc/weft/examples/firmware/Makefile").err, "");
    EXPECT_TRUE(fs::exists(scratch / "stream.elf"));
}

TEST_F(Installed, TheReadingProgramsOfTheManual) {
    write_manual_traces();
    const std::vector<Listing> programs = listings("reader-library.md");
    ASSERT_FALSE(programs.empty());
    const std::string with_cmake = cmake_project("CXX", R"(
        add_executable(a.out count.cpp)
        target_link_libraries(a.out weft::reader))");
    const std::string by_hand = build_command("reader-library.md", "g++", "$CXX" + strict);
    for (const Listing& program : programs) {
        write_file(scratch / "count.cpp", program.source);
        const std::string& build = &program == &programs.back() ? with_cmake : by_hand;
        const Outcome outcome = shell(build + "; ./a.out $PWD/run.ctf");
        EXPECT_EQ(outcome.err, "");
        EXPECT_EQ(outcome.out, program.events);
    }
}

TEST_F(Installed, ThePluginOfTheManual) {
    write_manual_traces();
    const Listing plugin = listings("plugins.md").at(0);
    write_file(scratch / "count.c", plugin.source);
    const Outcome outcome =
        shell(R"(cc() { command $CC "$@")" + strict + "; }; " + block_with("plugins.md", "cc -shared"));
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(outcome.out, plugin.events);
}

TEST_F(Installed, TheCommandWritesParquet) {
    WEFT_NEEDS_PROGRAM("duckdb");
    write_manual_traces();
    const Outcome outcome = shell(block_with("exporting.md", "duckdb"));
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(outcome.out, block_with("exporting.md", "queue,jobs"));
}

TEST_F(Installed, TheLibraryNeedsOnlyTheRuntimeAndExportsOnlyItsInterface) {
    const std::string library = (prefix() / WEFT_LIBDIR / "libweft-writer.so").string();
    EXPECT_THAT(
        shell("objdump -p " + library + " | awk '/NEEDED/ { print $2 }'").out,
        testing::MatchesRegex("((libstdc..|libm|libgcc_s|libc|libpthread|ld-linux.*|lib[a-z]*san)\\.so[.0-9]*\n)+"));
    EXPECT_THAT(shell("nm -D --defined-only " + library + " | awk '{ print $3 }'").out,
                testing::MatchesRegex("(weft_[a-z_]+\n)+"));
}

TEST_F(Installed, TheReaderExportsOnlyItsInterfaceUnderAVersion) {
    const std::string library = (prefix() / WEFT_LIBDIR / "libweft-reader.so").string();
    EXPECT_THAT(shell("objdump -p " + library + " | grep SONAME").out,
                testing::ContainsRegex("reader.so.[0-9]+.[0-9]+"));
    EXPECT_THAT(shell("nm -Dj --defined-only " + library).out,
                testing::MatchesRegex("(_Z(NK?|T[ISV]N)4weft[^\n]*\n)+"));
    const std::string symbols = shell("nm -DCj --defined-only " + library).out;
    EXPECT_THAT(symbols, testing::Not(testing::ContainsRegex("\nweft::(reader::|metadata::|Reader::Impl::)")));
}

TEST_F(Installed, WrongCppIsOneReadableError) {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {R"(stream.record<Send>("one", "halo");)", R"("peer".*wrong type for its field)"},
        {"stream.record<Send>(1, 2);", R"("note".*wrong type for its field)"},
        {R"(stream.record<Send>(1.5, "halo");)", R"("peer".*wrong type for its field)"},
        {R"(stream.record<Send>(std::size_t{1}, "halo");)", "needs a cast"},
        {"stream.record<Send>(1);", "one argument for each field"},
        {R"(stream.record<Event<"e", Field<"a", int[2]>>>(std::array{1, 2, 3});)", "wrong type for its field"},
        {R"(stream.record<Event<"e", Field<"a", int>, Field<"a", int>>>(1, 2);)", "needs a name of its own"},
        {R"(stream.record<Event<"e", Field<"a", Stream>>>(stream);)", "Specialize weft::Codec"}};
    for (const auto& [statement, message] : cases) {
        write_file(scratch / "a.cpp", R"(
            #include <weft/writer.hpp>
            using namespace weft;
            using Send = Event<"send", Field<"peer", std::int32_t>, Field<"note", std::string_view>>;
            void f(const Stream& stream) {)" +
                                          statement + "}");
        const std::string errors = shell("$CXX -std=c++20 -fsyntax-only $(pkg-config --cflags weft) a.cpp").err;
        EXPECT_THAT(errors, testing::ContainsRegex(message)) << statement;
        EXPECT_EQ(errors.find("error:"), errors.rfind("error:")) << errors;
    }
}

TEST_F(Installed, WrongCDoesNotCompile) {
    const auto compiles = [&](const std::string& values) {
        write_file(scratch / "a.c", R"(
            #include <weft/writer.h>
            WEFT_EVENT(send, "send", WEFT_FIELD(int32, peer), WEFT_STRING(note))
            void f(weft_stream* stream, double* numbers) { WEFT_RECORD(send, stream, )" +
                                        values + "); }");
        return shell("$CC -std=c99 -fsyntax-only $(pkg-config --cflags weft) a.c").status == 0;
    };
    EXPECT_TRUE(compiles(R"(1, "halo")"));
    for (const char* values : {R"("one", "halo")", "1, 2", "1, numbers", "1", R"(1, "halo", 3)"}) {
        EXPECT_FALSE(compiles(values)) << values;
    }
}

}  // namespace
}  // namespace weft::test
