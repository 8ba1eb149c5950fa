// Finds the folders that hold traces.
#pragma once

#include "reader/source/source.hpp"

namespace weft::reader {

// In the folder of a copy. See visit_earlier_events().
inline constexpr std::string_view earlier_events_folder = ".weft-earlier";

struct TraceFolder {
    // A hidden file, or one in a subfolder.
    std::optional<File> find(const std::filesystem::path& name) const { return source->find(path / name); }

    std::shared_ptr<Source> source;
    std::filesystem::path path;
    std::string subfolder;  // below the folder that was given; empty for the given folder itself
    File metadata;
    std::vector<File> files;               // every other visible file that has bytes, in name order
    std::vector<std::string> empty_files;  // their paths
    std::vector<File> earlier_files;
};

// In name order below each root, and each once. A trace's own subfolders are not searched. Every folder that is goes
// into `searched`, unless that is null. Throws ReadError for a source that holds no trace.
std::vector<TraceFolder> discover(const Sources& sources, ProblemLog& problems,
                                  std::vector<std::filesystem::path>* searched = nullptr);

// The metadata of each as plain text, without its packets, and each followed by a line feed.
std::string metadata_texts(std::span<const TraceFolder> folders, ProblemLog& problems);

// None if it cannot be read, which is reported.
std::optional<std::string> read_metadata(const TraceFolder& folder, ProblemLog& problems);

}  // namespace weft::reader
