#include "import/imported.hpp"

#include <algorithm>

#include "support/manual.hpp"

namespace weft::test {
namespace {

std::uint64_t ns_after(const std::string& line, const std::string& label) {
    const std::string rest = line.substr(line.find(label));
    return number_after(rest, label) * 1'000'000'000 + number_after(rest, ".");
}

}  // namespace

Imported::Imported(const std::string& format, const std::string& input, const Lines& options) {
    write_file(folder / "input", input);
    Lines command = {weft_command, "import", format, "--output", trace, folder / "input"};
    command.insert(command.end(), options.begin(), options.end());
    Outcome::operator=(run(command));
}

Lines Imported::events() const {
    if (!std::filesystem::exists(trace)) return {};
    const Outcome checked = run({weft_command, "check", "--strict", trace});
    EXPECT_EQ(checked.status, 0) << checked.err;
    return lines_of(run({weft_command, "print", "--clock-cycles", "--no-delta", trace}).out);
}

std::vector<Loss> Imported::losses() const {
    std::vector<Loss> losses;
    for (const std::string& line : lines_of(run({"babeltrace2", "--clock-seconds", trace}).err)) {
        if (line.find(" packet") != std::string::npos) continue;
        losses.push_back({number_after(line, "/stream-"), number_after(line, "discarded "), ns_after(line, "between ["),
                          ns_after(line, " and [")});
    }
    std::sort(losses.begin(), losses.end());
    return losses;
}

void Imported::expect_read_alike() const {
    const Lines ours = events();
    ASSERT_FALSE(ours.empty());
    for (const std::string& program : babeltraces) {
        WEFT_NEEDS_PROGRAM(program);
        const Outcome read = run({program, "--clock-cycles", "--no-delta", trace});
        EXPECT_EQ(read.status, 0) << program << ": " << read.err;
        Lines theirs = lines_of(read.out), expected = ours;
        if (program == "babeltrace") {
            std::sort(theirs.begin(), theirs.end());
            std::sort(expected.begin(), expected.end());
        }
        ASSERT_EQ(theirs.size(), expected.size()) << program;
        for (std::size_t i = 0; i < theirs.size(); ++i) ASSERT_EQ(theirs[i], expected[i]) << program;
    }
}

void expect_page_holds(const std::string& name, const TemporaryFolder& folder) {
    int sessions = 0;
    for (const FencedBlock& block : blocks_of(name)) {
        if (!block.file.empty()) write_file(folder / block.file, block.text);
        if (block.language != "shell-session") continue;
        EXPECT_EQ(replay(block.text, folder.path()), block.text);
        ++sessions;
    }
    EXPECT_GT(sessions, 0);
}

}  // namespace weft::test
