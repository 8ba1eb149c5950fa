// Runs the fuzzers' seeds, and the smallest input for each fault that they have found.
#include <gtest/gtest.h>

#include "fuzz/targets.hpp"
#include "support/files.hpp"

namespace weft::test {
namespace {

void replay(const std::string& name, void (*target)(std::string_view)) {
    std::size_t inputs = 0;
    for (const auto& entry : std::filesystem::directory_iterator{WEFT_SOURCE_DIR "/tests/fuzz/inputs/" + name}) {
        EXPECT_NO_THROW(target(read_file(entry.path()))) << entry.path();
        ++inputs;
    }
    EXPECT_GT(inputs, 0);
}

TEST(FuzzInputs, Tsdl) { replay("tsdl", fuzz_tsdl); }
TEST(FuzzInputs, Ctf2) { replay("ctf2", fuzz_ctf2); }
TEST(FuzzInputs, Decoder) { replay("decoder", fuzz_decoder); }
TEST(FuzzInputs, Analysis) { replay("analysis", fuzz_analysis); }

}  // namespace
}  // namespace weft::test
