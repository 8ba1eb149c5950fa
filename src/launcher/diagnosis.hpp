#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace weft::launcher {

// Lines for the user on why a command has left no trace. `notes` is the folder in which ranks may have said why.
std::vector<std::string> explain_missing_trace(const std::vector<std::string>& command, int status,
                                               const std::filesystem::path& notes,
                                               const std::filesystem::path& library);

}  // namespace weft::launcher
