#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weft::test {

// A new, empty folder that goes away with this object.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

private:
    std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

// Creates the folders above the file too.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace weft::test
