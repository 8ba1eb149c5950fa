#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace weft::import {

struct Totals {
    std::uint64_t events = 0, discarded = 0, streams = 0;
};

// The folder that an import writes. It is filled under a hidden name, and appears whole or not at all. An input may
// hold several runs of the target, whose times have nothing in common; each then gets a folder of its own inside it.
class Output {
public:
    static constexpr std::size_t max_traces = 10'000;

    // Throws if something is in the way.
    explicit Output(const std::string& path);
    ~Output();
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;

    // A new, empty folder.
    std::filesystem::path add_trace();
    Totals& totals() { return totals_; }

    // Returns a line that says what was written, which is empty if no trace was added.
    std::string publish();

private:
    std::string name_;
    std::filesystem::path path_, staging_;
    std::size_t traces_ = 0;
    Totals totals_;
};

}  // namespace weft::import
