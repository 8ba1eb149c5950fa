// What the tests of `weft record` share.
#pragma once

#include <fmt/core.h>

#include "mpi/mpis.hpp"
#include "mpi/traced.hpp"
#include "writer/helpers.hpp"

namespace weft::test {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr bool with_tool = true;
// A job that has lasted long enough has this line in its summary.
constexpr const char* finding = "(weft: [^\n]* would save [^\n]*\n)?";

struct Record : WriterTest {
    // In the scratch folder, with `weft` and the chosen MPI's programs on the PATH. $P is the folder of all programs,
    // and $S that of their sources. $FOREIGN goes before a program that lacks the sanitizer's runtime.
    Outcome shell(const std::string& script) const {
        // Where a machine has no network, Open MPI 5 takes a second to complain of that.
        const std::string transports = family == "openmpi5" ? "export OMPI_MCA_btl=self,sm; " : "";
        return test::shell(scratch.path(), transports + "PATH=$P/" + family + ":$PATH; " + script,
                           {with_mpi, "timeout", "60", "env", "P=" + programs,
                            "S=" WEFT_SOURCE_DIR "/tests/mpi/programs", "FOREIGN=" + before_foreign_program});
    }
    // Into a new trace each time.
    Outcome record(const std::string& command) const {
        fs::remove_all(folder);
        return shell("weft record --output trace -- " + command);
    }
    void prepare(const std::string& script) const {
        const Outcome outcome = shell("set -e; " + script);
        ASSERT_EQ(outcome.status, 0) << script << '\n' << outcome.out << outcome.err;
    }
    void write_script(const std::string& name, const std::string& text) const {
        write_file(scratch / name, "#!/bin/sh\n" + text);
        fs::permissions(scratch / name, fs::perms::owner_all);
    }

    // The command makes the calls of job.c. All are in the trace once. If tool.c is loaded too, it has seen them,
    // and the summary names it; else that has nothing to add.
    void expect_job(const std::string& command, bool has_tool = false) const {
        SCOPED_TRACE(command);
        const Outcome outcome = record(command);
        ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
        EXPECT_EQ(outcome.out, has_tool ? "sum 9\nthe tool saw 3 sends\n" : "sum 9\n");
        const std::string remark = has_tool ? "weft: [^ ]*[.]so wraps MPI calls too[^\n]*\n" : "";
        ASSERT_THAT(outcome.err, testing::MatchesRegex("weft: traced 2 ranks [^\n]*\n" + remark + finding +
                                                       "weft: next, try[^\n]*\n"));
        const Traced trace{folder};
        trace.expect_all_matched(3);
        EXPECT_EQ(
            trace.all_calls(),
            (Calls{{"MPI_Init", 2}, {"MPI_Send", 3}, {"MPI_Recv", 3}, {"MPI_Allreduce", 2}, {"MPI_Finalize", 2}}));
    }

    std::string family = "openmpi";
};

struct WithEachMpi : Record, testing::WithParamInterface<const char*> {
    void SetUp() override {
        Record::SetUp();
        family = GetParam();
        WEFT_NEEDS_PROGRAM(launcher_of(family));
    }
};

inline std::string by_name(const testing::TestParamInfo<const char*>& row) { return row.param; }

// The MPIs that Weft is built with; those of the same ABIs that it has never seen; and all of them.
struct Mpi : WithEachMpi {};
struct NewerMpi : WithEachMpi {};
struct AnyMpi : WithEachMpi {};

struct OpenMpi : Record {
    void SetUp() override {
        Record::SetUp();
        WEFT_NEEDS_PROGRAM(launcher_of(family));
    }
};

}  // namespace weft::test
