// Keeps what is made from a trace from being open to more people than the trace.
#pragma once

#include <weft/reader.hpp>

#include <filesystem>
#include <span>
#include <vector>

#include "reader/source/discover.hpp"

namespace weft::output {

// What an output is made from.
struct Sources {
    std::vector<std::filesystem::path> folders, files;
    bool are_unknown = false;  // so the output is for its owner alone
};

Sources sources_of(const Reader& reader);
Sources sources_of(std::span<const reader::TraceFolder> folders);
// They are unknown if there is no trace yet.
Sources sources_in(const reader::Sources& growing);

// The permissions that the files and folders of an output may have, so that only those can read or change it who can
// do so with all its sources. `folder` will hold it, and need not exist yet. It must have no symbolic link.
std::filesystem::perms widest_permissions(const Sources& sources, const std::filesystem::path& folder);

inline bool is_public(std::filesystem::perms widest) {
    return (widest & std::filesystem::perms::others_read) != std::filesystem::perms::none;
}

// Before the umask.
inline constexpr std::filesystem::perms plain_file_permissions{0666};

// Takes any other permission from a file or folder, if its file system and its owner allow that.
void narrow(const std::filesystem::path& path, std::filesystem::perms widest);

// Does nothing if it exists. The folders above it are made too, with the usual permissions. Throws std::system_error.
void make_folder(const std::filesystem::path& path, std::filesystem::perms widest);

}  // namespace weft::output
