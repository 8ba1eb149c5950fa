// Finds the folders that hold traces.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "reader/problem_log.hpp"
#include "reader/source/files.hpp"

namespace weft::reader {

struct TraceFolder {
    std::filesystem::path path, metadata_path;
    std::string subfolder;    // below the folder that was given; empty if it is that one
    std::vector<File> files;  // every other visible file that has bytes, in name order
};

// In name order below each of `roots`, and each once. A trace's own subfolders are not searched. Throws ReadError for a
// root that holds no trace.
std::vector<TraceFolder> discover(std::span<const std::filesystem::path> roots, ProblemLog& problems);

// The metadata of each of those traces as plain text, without its packets, and each followed by a line feed.
std::string metadata_texts(std::span<const std::filesystem::path> roots, ProblemLog& problems);

}  // namespace weft::reader
