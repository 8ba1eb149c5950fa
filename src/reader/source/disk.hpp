// A folder of the file system as a source.
#pragma once

#include <sys/stat.h>

#include "reader/source/source.hpp"

namespace weft::reader {

std::shared_ptr<Source> open_disk_folder(const std::filesystem::path& folder);

// Differs between two looks at a file or folder that has changed, unless both are within one tick of the kernel.
inline std::uint64_t version_in(const struct stat& status) {
    constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
    return ((status.st_ino * odd + status.st_size) * odd + status.st_mtim.tv_sec) * odd + status.st_mtim.tv_nsec;
}

}  // namespace weft::reader
