#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/code/object_names.hpp"
#include "launcher/diagnosis.hpp"

namespace weft::launcher {

// Lines for the user: what the trace holds, where its ranks stopped or else the first finding, and what to try next.
// Of a large trace it reads only the end of each stream. `keeper` is the path of weft-keeper.
std::vector<std::string> summarize(const std::filesystem::path& folder, const Diagnosis& diagnosis,
                                   const std::filesystem::path& keeper, const analysis::CodeFiles& files);

}  // namespace weft::launcher
