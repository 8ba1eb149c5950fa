#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace weft::launcher {

// What `weft stats` would find first in this trace of `bytes`. None if that would take a second, or if the job is too
// short to tell.
std::optional<std::string> find_first_finding(const std::filesystem::path& folder, std::uint64_t bytes);

}  // namespace weft::launcher
