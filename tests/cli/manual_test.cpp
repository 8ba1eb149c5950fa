// Runs the manual's `weft` commands, on the traces that it speaks of.
#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "reader/scripted_job.hpp"
#include "support/manual.hpp"
#include "support/programs.hpp"

namespace weft::test {
namespace {

std::vector<std::filesystem::path> all_pages() {
    std::vector<std::filesystem::path> pages = {"../README.md", "../CHANGELOG.md", "../CONTRIBUTING.md"};
    for (const auto& file : std::filesystem::directory_iterator{WEFT_SOURCE_DIR "/docs"}) {
        if (file.path().extension() == ".md") pages.push_back(file.path());
    }
    return pages;
}

TEST(Manual, ShowsWhatTheCommandsPrint) {
    Files files = manual_traces();
    files.merge(scripted_trace(uneven_steps(), true, "", "steps.ctf/"));
    files.merge(late_rank().files("late.ctf/"));
    files.merge(late_rank(true).files("fixed.ctf/"));
    std::vector<ScriptedEvent> starts;
    for (std::uint64_t rank = 0; rank < 40; ++rank) starts.push_back({rank, 1000 + rank, "start", {{"n", 1}}});
    files.merge(scripted_trace(starts, true, "", "wide.ctf/"));
    const SampleTrace traces{files};
    std::filesystem::create_symlink(WEFT_BINARY_DIR "/lib/logfmt.so", traces / "logfmt.so");
    bool has_any = false;
    for (const std::filesystem::path& page : all_pages()) {
        for (const FencedBlock& block : blocks_of(page)) {
            if (block.language != "console") continue;
            EXPECT_EQ(replay(block.text, traces.path()), block.text) << page;
            has_any = true;
        }
    }
    EXPECT_TRUE(has_any);
}

// What a user types for a command of a sentence or a table. One that is only named is asked for its help.
std::string filled_in(std::string command) {
    if (std::regex_match(command, std::regex{"weft (import )?[a-z]+"})) return command + " --help";
    const std::pair<const char*, const char*> values[] = {
        {R"(TRACE(\.\.\.)?|\b(run|trace)(?= |$))", "run.ctf"},
        {"DIR", "out"},
        {"FILE:BYTE", "core-0:90"},
        {R"(\[--elf FILE\] )", ""},
        {"DUMP", "console.log"},
        {"--to ctf$", "--to ctf --output out"},
        // These would not end.
        {"--follow", "--follow --follow-delay 0 --end +2us"},
        {"^weft view", "weft view --output out.svg"},
    };
    for (const auto& [placeholder, value] : values)
        command = std::regex_replace(command, std::regex{placeholder}, value);
    return std::regex_search(command, std::regex{R"(\.(ctf|log)\b)"}) ? command : command + " run.ctf";
}

TEST(Manual, TheCommandsWithinItsTextWork) {
    std::set<std::string> commands;
    for (const std::filesystem::path& page : all_pages()) {
        for (const std::string& span : spans_of(page)) {
            // The tests of MPI and of the firmware have what these two take, and run them.
            const bool needs_program = span.ends_with("./app") || span.ends_with("CAPTURE");
            if (span.starts_with("weft ") && !needs_program) commands.insert(filled_in(span));
        }
    }
    EXPECT_GT(commands.size(), 20);
    Files files = manual_traces();
    files["console.log"] = block_with("rtems.md", "BEGIN OF RECORDS");
    for (const std::string& command : commands) {
        const Outcome outcome = shell(SampleTrace{files}.path(), "timeout 60 " + command);
        EXPECT_EQ(outcome.status, 0) << command << '\n' << outcome.err;
    }
}

TEST(Manual, EachCommandsHelpHasAnExample) {
    for (const std::string command : {"print", "check", "info", "stats", "compare", "explain", "view", "convert",
                                      "repair", "record", "import firmware", "import rtems", "import otf2"})
        EXPECT_THAT(shell(".", "weft " + command + " --help").out, testing::HasSubstr("\nExample: weft " + command));
}

}  // namespace
}  // namespace weft::test
