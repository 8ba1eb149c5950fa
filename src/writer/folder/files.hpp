// Whole files and folders. Everything here throws Failure, and runs under Uninterrupted.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "system/posix.hpp"

namespace weft::writer {

// Nothing if the file does not exist, or another host has just removed it.
std::optional<std::string> read_file(const std::filesystem::path& path);

// Puts all from `offset` on into `content`. Returns 0 or an errno value.
int read_rest(const File& file, std::size_t offset, std::string& content);

// Makes the next read from `offset` on go to the file server.
void forget_cached_pages(const File& file, std::size_t offset);

// By its magic number. Other hosts may share all but a local one.
enum class FileSystem : std::uint8_t { local, nfs, other_remote };
FileSystem file_system_of(const std::filesystem::path& path);

// It may exist already.
void make_folder(const std::filesystem::path& path);

void write_new_file(const std::filesystem::path& path, const std::string& content);

}  // namespace weft::writer
