// Agreement between processes, through nothing but a folder. docs/layout.md gives the protocol and why it holds.
#pragma once

#include <weft/schema.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "writer/folder/files.hpp"
#include "writer/settings.hpp"

namespace weft::writer {

// Everything here throws Failure or std::system_error, and runs under Uninterrupted.
class SharedFolder {
public:
    using Files = std::map<std::string, std::string>;

    // The file of an entry that publish() takes. Not "metadata": Babeltrace 1.5 looks for traces in hidden folders too.
    static constexpr const char* proposed_text = "proposal";

    // Creates the trace or joins it. A folder that holds anything else is left as it is.
    explicit SharedFolder(const Settings& settings);

    const std::filesystem::path& path() const { return path_; }
    const Uuid& uuid() const { return uuid_; }
    bool is_remote() const { return kind_ != FileSystem::local; }
    // By the wall clock of the creator's host.
    std::uint64_t created_ns() const { return created_ns_; }

    // A path within the folder that exists as long as the folder holds this trace, and not another.
    std::string marker() const;
    void check_presence() const;

    [[noreturn]] void refuse(const std::string& cause) const;

    struct Agreed {
        std::filesystem::path entry;
        bool has_won;
    };
    // An entry in .weft/ that has the same files for everyone: those of the first to get there.
    Agreed agree(const std::string& name, const std::function<Files()>& propose) const;

    std::string read_metadata(std::size_t offset) const;
    std::size_t metadata_size() const;
    // Makes the entry's proposal the metadata, unless another process has.
    void publish(const std::filesystem::path& entry) const;
    // Does nothing unless the file has that size.
    void append_to_metadata(std::size_t size, const std::string& addition) const;

private:
    void create_or_find(const Settings& settings) const;
    void check_layout(const Layout& layout);
    bool is_there_now(const std::filesystem::path& path) const;
    File lock_metadata(int operation) const;
    void with_metadata(int flags, const char* action, const std::function<int(File&)>& use) const;
    void rename_proposal(const std::filesystem::path& entry) const;

    std::filesystem::path path_;
    FileSystem kind_ = FileSystem::local;
    Uuid uuid_{};
    std::uint64_t created_ns_ = 0;
};

}  // namespace weft::writer
