// Whole files and folders. Everything here throws Failure, and runs under Uninterrupted.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace weft::writer {

// Nothing if the file does not exist.
std::optional<std::string> read_file(const std::filesystem::path& path);

// Whether other hosts may share the file system, going by its magic number.
bool is_on_remote_file_system(const std::filesystem::path& path);

// It may exist already.
void make_folder(const std::filesystem::path& path);

void write_new_file(const std::filesystem::path& path, const std::string& content);

}  // namespace weft::writer
