#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "import/import.hpp"
#include "output/files/folder.hpp"

namespace weft::import {

struct Totals {
    std::uint64_t events = 0, discarded = 0, streams = 0;
};

// The folder that an import writes, which appears whole or not at all. An input may hold several runs of the target,
// whose times have nothing in common; each then gets a folder of its own inside it.
class Output {
public:
    static constexpr std::size_t max_traces = 10'000;

    // Throws if something is in the way, so that nobody captures for an hour only to learn that.
    explicit Output(const Job& job);

    // The trace before it must be complete.
    void start_trace();
    // To a file of the trace that was started last.
    void append(const std::string& file, std::string_view bytes);
    Totals& totals() { return totals_; }

    // Returns a line that says what was written, which is empty if no trace was started.
    std::string publish();

private:
    output::Folder folder_;
    std::size_t traces_ = 0;
    Totals totals_;
};

}  // namespace weft::import
