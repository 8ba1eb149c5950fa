// Runs each command of the manual's console blocks, on the traces that the manual speaks of.
#include <gtest/gtest.h>

#include <sstream>

#include "reader/scripted_job.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

// What the commands of a block print, with each command before its output.
std::string replay(const std::string& block, const std::filesystem::path& folder) {
    std::string transcript;
    std::istringstream lines{block};
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with("$ ")) continue;
        const std::string script = R"(cd "$0"; PATH=$1/bin:$PATH; )" + line.substr(2) + " 2>&1";
        transcript += line + '\n' + run({"sh", "-c", script, folder, WEFT_BINARY_DIR}).out;
    }
    return transcript;
}

TEST(Manual, ShowsWhatTheCommandsPrint) {
    Files files = manual_traces();
    files.merge(scripted_trace(uneven_steps(), true, "", "steps.ctf/"));
    files.merge(late_rank().files("late.ctf/"));
    const SampleTrace traces{files};
    std::filesystem::create_symlink(WEFT_BINARY_DIR "/lib/logfmt.so", traces / "logfmt.so");
    constexpr std::string_view opening = "```console\n";
    std::size_t blocks = 0;
    for (const auto& page : std::filesystem::directory_iterator{WEFT_SOURCE_DIR "/docs"}) {
        const std::string text = read_file(page.path());
        for (std::size_t at = 0; (at = text.find(opening, at)) != std::string::npos; ++blocks) {
            at += opening.size();
            const std::string block = text.substr(at, text.find("```", at) - at);
            EXPECT_EQ(replay(block, traces.path()), block) << page.path();
        }
    }
    EXPECT_GE(blocks, 6);
}

}  // namespace
}  // namespace weft::test
