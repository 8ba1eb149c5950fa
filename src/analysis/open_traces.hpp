// Opens traces for the analyses: with their rules, and with their clocks in step.
#pragma once

#include "analysis/code/object_names.hpp"

namespace weft::analysis {

struct OpenOptions {
    ReaderOptions reader;
    bool takes_rules = true;  // otherwise hidden rule files are read only once something needs them
    std::vector<std::filesystem::path> rule_files;
    bool syncs = false;
    reader::FilePool::OnRead on_read;  // while it is at work
    CodeFiles code_files;
};

struct OpenedTraces {
    Reader reader;
    std::vector<std::string> clock_report;  // a line for each host whose clock is moved
};

// These throw ReadError, or std::invalid_argument for a mistake in one of the rule files or the firmware's path.
OpenedTraces open_traces(const reader::Sources& sources, const OpenOptions& options);
inline OpenedTraces open_traces(std::span<const std::filesystem::path> given, const OpenOptions& options) {
    return open_traces(reader::open_whole_sources(given, options.on_read), options);
}
// For a pass that was opened in another way. It does not bring clocks into step.
void equip(reader::Pass& pass, const OpenOptions& options);

}  // namespace weft::analysis
