// Opens traces for the analyses: with their rules, and with their clocks in step.
#pragma once

#include "reader/pass.hpp"

namespace weft::analysis {

struct OpenOptions {
    ReaderOptions reader;
    bool takes_rules = true;  // otherwise hidden rule files are read only once something needs them
    std::vector<std::filesystem::path> rule_files;
    bool syncs = false;
    reader::FilePool::OnRead on_read;  // while it is at work
};

struct OpenedTraces {
    Reader reader;
    std::vector<std::string> clock_report;  // a line for each host whose clock is moved
};

// Throws ReadError, or std::invalid_argument for a mistake in one of the rule files.
OpenedTraces open_traces(std::span<const std::filesystem::path> folders, const OpenOptions& options);

}  // namespace weft::analysis
