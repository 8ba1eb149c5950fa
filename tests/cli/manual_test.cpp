// Runs each command of the manual's console blocks, on the traces that the manual speaks of.
#include <gtest/gtest.h>

#include "reader/scripted_job.hpp"
#include "support/manual.hpp"

namespace weft::test {
namespace {

TEST(Manual, ShowsWhatTheCommandsPrint) {
    Files files = manual_traces();
    files.merge(scripted_trace(uneven_steps(), true, "", "steps.ctf/"));
    files.merge(late_rank().files("late.ctf/"));
    std::vector<ScriptedEvent> starts;
    for (std::uint64_t rank = 0; rank < 40; ++rank) starts.push_back({rank, 1000 + rank, "start", {{"n", 1}}});
    files.merge(scripted_trace(starts, true, "", "wide.ctf/"));
    const SampleTrace traces{files};
    std::filesystem::create_symlink(WEFT_BINARY_DIR "/lib/logfmt.so", traces / "logfmt.so");
    std::size_t blocks = 0;
    for (const auto& page : std::filesystem::directory_iterator{WEFT_SOURCE_DIR "/docs"}) {
        for (const FencedBlock& block : blocks_of(page.path())) {
            if (block.language != "console") continue;
            EXPECT_EQ(replay(block.text, traces.path()), block.text) << page.path();
            ++blocks;
        }
    }
    EXPECT_EQ(blocks, 18);
}

}  // namespace
}  // namespace weft::test
