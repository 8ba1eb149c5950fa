// Running other programs from a test.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

namespace weft::test {

inline const std::string weft_command = WEFT_BINARY_DIR "/bin/weft";

// Goes before a command that starts MPI jobs.
inline const std::string with_mpi = WEFT_SOURCE_DIR "/tests/support/with-mpi";

// Babeltrace 1.5, 2.0 and 2.1. scripts/test puts the last on the PATH.
inline const std::vector<std::string> babeltraces = {"babeltrace", "babeltrace2", "babeltrace21"};

struct Outcome {
    int status = 0;  // 128 + N after signal N
    std::string out, err;
};

// Runs a program found on the PATH, without a shell and with no input, and waits for it.
Outcome run(const std::vector<std::string>& command);

// Runs a script in a folder, with `weft` on the PATH and Weft's source folder in $WEFT. The shell is started by
// `wrapper`, such as `env NAME=VALUE`.
Outcome shell(const std::filesystem::path& folder, const std::string& script, std::vector<std::string> wrapper = {});

bool is_installed(const std::string& program);

}  // namespace weft::test

// Skips the test when a program is missing. In CI, where all must be there, it fails instead.
#define WEFT_NEEDS_PROGRAM(program)                                             \
    do {                                                                        \
        if (::weft::test::is_installed(program)) break;                         \
        if (std::getenv("CI") != nullptr) FAIL() << (program) << " is missing"; \
        GTEST_SKIP() << (program) << " is missing; scripts/test installs it";   \
    } while (false)
