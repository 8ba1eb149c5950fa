#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "analysis/code/object_names.hpp"

namespace weft::launcher {

struct FirstFinding {
    std::string text;     // empty if the job is too short to tell
    std::string symbols;  // as analysis::find_symbols() gives them, which spares it a reading
};

// What `weft stats` would find first in this trace of `bytes`. None if that would take a second.
std::optional<FirstFinding> find_first_finding(const std::filesystem::path& folder, std::uint64_t bytes,
                                               const analysis::CodeFiles& files);

}  // namespace weft::launcher
