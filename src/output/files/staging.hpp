// What output files and folders share: they are written under a hidden name, and get their own only when whole.
#pragma once

#include <filesystem>

namespace weft::output {

// With links followed, and without a slash at its end.
std::filesystem::path resolved(const std::filesystem::path& path);

// Throws std::runtime_error if the path is in a trace's folder, where it would replace or spoil a part of the trace.
void refuse_inside_trace(const std::filesystem::path& path);

// A hidden name in `folder` that no other process will choose.
std::filesystem::path staging_name(const std::filesystem::path& folder);
bool is_staging_name(const std::filesystem::path& name);

// Renames a file. Unless `replace`, one that has come to be at `to` in the meantime is kept, and that is an error.
void publish_file(const std::filesystem::path& from, const std::filesystem::path& to, bool replace);

}  // namespace weft::output
