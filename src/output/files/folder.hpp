#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "output/files/access.hpp"
#include "output/files/shards.hpp"

namespace weft::output {

// A folder of output, which appears when it is whole.
class Folder {
public:
    struct Rules {
        bool replaces = false;       // earlier output
        bool is_replaceable = true;  // by later output
        std::optional<Shard> shard;  // with one, it shares the folder with the others of its set
    };

    // A folder that holds anything is refused, unless the mark that finish() leaves there lists all of it. So nobody's
    // file and no recorded trace is ever replaced, and nor is one of `sources`. Throws std::runtime_error.
    Folder(const std::filesystem::path& path, Rules rules, const Sources& sources);
    // Without finish(), it leaves nothing.
    ~Folder();
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;

    // As the user gave it.
    const std::filesystem::path& name() const { return name_; }
    // Where files are until finish().
    const std::filesystem::path& staged() const { return staged_; }
    // Creates the file the first time. It keeps no descriptor, so there can be any number of files. Several threads
    // may append at once, each to files of its own.
    void append(const std::string& file, std::string_view bytes);
    void finish();

private:
    void refuse_unless_replaceable() const;
    void narrow_target() const;

    std::filesystem::path name_, target_, staged_;
    Rules rules_;
    std::filesystem::perms widest_;
    std::mutex mutex_;  // for created_ and their folders
    std::set<std::string> created_;
};

}  // namespace weft::output
