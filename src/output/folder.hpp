#pragma once

#include <weft/reader.hpp>

#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace weft::output {

// A folder of output, which appears when it is whole.
class Folder {
public:
    // A folder that holds anything is refused, unless `replace` and all that it holds is earlier output of this kind:
    // files with this extension or, without one, a folder that has the mark which finish() leaves. So no recorded trace
    // is ever replaced, and nor is one of `inputs`. A shard shares the folder with the others
    // of its set; see shards.hpp. Throws std::runtime_error.
    Folder(const std::filesystem::path& path, std::string extension, bool replace,
           std::span<const std::filesystem::path> inputs, std::optional<TracePart> shard = {});
    // Without finish(), it leaves nothing.
    ~Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    // As the user gave it.
    const std::filesystem::path& name() const { return name_; }
    // Where files are until finish().
    const std::filesystem::path& staged() const { return staged_; }
    // Creates the file the first time. It keeps no descriptor, so there can be any number of files.
    void append(const std::string& file, std::string_view bytes);
    void finish();

private:
    void refuse_unless_replaceable() const;

    std::filesystem::path name_, target_, staged_;
    std::string extension_;
    bool replace_;
    std::optional<TracePart> shard_;
    std::set<std::string> created_;
};

}  // namespace weft::output
