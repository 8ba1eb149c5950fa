// Nothing that is made from a trace is open to more people than the trace.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "output/output.hpp"
#include "reader/scripted_trace.hpp"
#include "reader/source/disk.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

// The folder has the trace `in/run`, which everyone can read.
struct Access : testing::Test {
    Access() {
        for (const auto& [name, bytes] : scripted_trace(uneven_steps(), true))
            write_file(folder / "in/run" / name, bytes);
        sh("chmod -R u=rwX,go=rX in");
    }

    std::string sh(const std::string& script) const {
        const Outcome outcome = shell(folder.path(), "set -e; umask 0; " + script);
        EXPECT_EQ(outcome.status, 0) << script << '\n' << outcome.err;
        return outcome.out;
    }

    // The permissions that occur in and below `out` after the script.
    std::string modes_after(const std::string& script) const {
        return sh("rm -rf out out.svg; (" + script + ") >/dev/null; find out* -printf '%m\\n' | sort -u | xargs");
    }

    std::string modes_of_tables() const { return modes_after("weft convert --to csv -w out in/run"); }

    // With the usual three entries of a folder that its group can read, and one for another user.
    bool set_acl(const char* path, const char* kind, std::uint16_t others, std::uint16_t that_user) const {
        constexpr std::uint32_t nobody = 65534, no_id = ~0U;
        const struct {
            posix_acl_xattr_header header;
            posix_acl_xattr_entry entries[5];
        } acl{{POSIX_ACL_XATTR_VERSION},
              {{ACL_USER_OBJ, 7, no_id},
               {ACL_USER, that_user, nobody},
               {ACL_GROUP_OBJ, 5, no_id},
               {ACL_MASK, 5, no_id},
               {ACL_OTHER, others, no_id}}};
        return setxattr((folder / path).c_str(), kind, &acl, sizeof acl, 0) == 0;
    }

    TemporaryFolder folder;
};

TEST_F(Access, EveryOutputOfAPrivateTraceIsPrivate) {
    sh("chmod 700 in/run");
    fs::create_directory_symlink(WEFT_BINARY_DIR "/lib", folder / "lib");
    for (const char* command : {"convert --to jsonl", "convert --to perfetto", "print", "-o ctf-metadata",
                                "print --follow --end +0", "convert --to lib/logfmt.so"})
        EXPECT_EQ(modes_after(fmt::format("weft {} -w out in", command)), "600\n") << command;
    EXPECT_EQ(modes_after("weft view -w out.svg in"), "600\n");
    for (const char* command : {"convert --to csv", "convert --to csv --shard 0/2", "convert --to ctf2", "repair",
                                "convert --for tracecompass", "convert --to lib/probe_plugin.so"})
        EXPECT_EQ(modes_after(fmt::format("weft {} -w out in", command)), "600 700\n") << command;
}

TEST_F(Access, SoIsWhatReplacesOpenOutput) {
    for (const char* command :
         {"convert --to csv", "convert --to ctf", "convert --to jsonl", "print --follow --end +0"}) {
        const std::string modes = modes_after(
            fmt::format("chmod 755 in/run; weft {0} -w out in; chmod 700 in/run; weft {0} --force -w out in", command));
        EXPECT_THAT(modes, testing::AnyOf("600\n", "600 700\n")) << command;
    }
    EXPECT_EQ(sh("mkdir shards; weft convert --to csv --shard 0/2 -w shards in; stat -c %a shards"), "700\n");
}

TEST_F(Access, SoIsOutputThatIsStillBeingWritten) {
    sh("chmod 700 in/run; mkdir -p out/existing");
    for (const auto& [format, path] : {std::pair{"ctf", "new"}, {"csv", "existing"}, {"jsonl", "file"}}) {
        Reader reader{folder / "in"};
        output::Output output{{.format = format, .path = folder / "out" / path}, output::sources_of(reader)};
        output.write_all(reader);
        EXPECT_THAT(sh("find out -path '*/.weft-partial-*' -printf '%m\\n' | sort -u | xargs"),
                    testing::AnyOf("600\n", "600 700\n"));
    }
}

TEST_F(Access, TheLeastOpenPartOfATraceDecides) {
    EXPECT_EQ(modes_of_tables(), "644 755\n");
    EXPECT_EQ(modes_after("umask 77; weft convert --to csv -w out in/run"), "600 700\n");
    for (const auto& [change, modes] :
         {std::pair{"chmod 640 in/run/metadata", "640 750\n"},
          {"chmod 600 in/run/rank-1", "600 700\n"},
          {"chmod 604 in/run/rank-1", "600 700\n"},
          {"chmod 710 in", "640 750\n"},
          {"chmod 700 in", "600 700\n"},
          {"chmod -R g+w in", "664 775\n"},
          {"mkdir -m 700 in/own; mv in/run/rank-0 in/own; ln -s ../own/rank-0 in/run", "600 700\n"}}) {
        sh(std::string{"chmod -R u=rwX,go=rX in; "} + change);
        EXPECT_EQ(modes_of_tables(), modes) << change;
    }
}

TEST_F(Access, AGroupKeepsOnlyItsOwnRights) {
    constexpr gid_t another_group = 12345;
    if (chown((folder / "in/run").c_str(), -1, another_group) != 0) GTEST_SKIP() << "it takes root to change the group";
    sh("chmod 750 in/run");
    EXPECT_EQ(modes_of_tables(), "600 700\n");
    EXPECT_EQ(modes_after("mkdir out; chgrp 12345 out; chmod 2770 out; weft convert --to jsonl -w out/e in"),
              "2770 640\n");
}

TEST_F(Access, AnAccessControlListCounts) {
    if (!set_acl("in/run", "system.posix_acl_access", 5, 0)) GTEST_SKIP() << "this file system has no such lists";
    EXPECT_EQ(modes_of_tables(), "600 700\n");
    ASSERT_TRUE(set_acl("in/run", "system.posix_acl_access", 5, 5));
    EXPECT_EQ(modes_of_tables(), "644 755\n");

    // The output's group rights would also go to the user whom its folder names.
    ASSERT_EQ(removexattr((folder / "in/run").c_str(), "system.posix_acl_access"), 0);
    sh("chmod 750 in/run");
    ASSERT_TRUE(set_acl(".", "system.posix_acl_default", 0, 5));
    EXPECT_EQ(modes_of_tables(), "600 700\n");
}

TEST_F(Access, ATraceThatIsStillToComeMayBePrivate) {
    EXPECT_EQ(
        output::widest_permissions(output::sources_in({reader::open_disk_folder(folder / "later")}), folder.path()),
        fs::perms::owner_all);
}

}  // namespace
}  // namespace weft::test
