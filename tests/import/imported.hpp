// What a user sees of `weft import`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/programs.hpp"
#include "support/text.hpp"

namespace weft::test {

struct Loss {
    std::uint64_t cpu, events, from_ns, to_ns;
    friend auto operator<=>(const Loss&, const Loss&) = default;
};

struct Imported : Outcome {
    Imported(const std::string& format, const std::string& input, const Lines& options = {});

    // Each as "[CYCLES] name: { cpu_id = N }, { fields }". Fails the test unless the trace is flawless.
    Lines events() const;

    // As Babeltrace 2.0 reports them, sorted.
    std::vector<Loss> losses() const;

    // Fails or skips the test unless the three Babeltraces print what Weft does. 1.5 has its own order for equal times.
    void expect_read_alike() const;

    TemporaryFolder folder;
    std::string trace = folder / "trace";
};

// Runs a page of the manual in an empty folder. A block after `<!-- file: NAME -->` is written there, and the commands
// of each shell-session block must print what the block shows.
void expect_page_holds(const std::string& name, const TemporaryFolder& folder);

}  // namespace weft::test
