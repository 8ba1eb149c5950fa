// Agreement between processes, through nothing but a folder. docs/layout.md gives the protocol and why it holds.
#pragma once

#include <weft/schema.hpp>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "writer/metadata_text.hpp"
#include "writer/settings.hpp"

namespace weft::writer {

// Everything here throws Failure or std::system_error, and runs under Uninterrupted.
class SharedFolder {
public:
    using Files = std::map<std::string, std::string>;

    // Creates the trace or joins it. A folder that holds anything else is left as it is.
    explicit SharedFolder(const Settings& settings);

    const std::filesystem::path& path() const { return path_; }
    const Uuid& uuid() const { return uuid_; }
    bool is_remote() const { return is_remote_; }

    // A path within the folder that exists as long as the folder holds this trace, and not another.
    std::string marker() const;

    // Returns once the published metadata has what `amend` adds. It is called again if another process was faster.
    void extend_metadata(const std::function<void(MetadataText&)>& amend);

    // Frees the copy that lets extend_metadata() do without I/O when there is nothing to add.
    void forget_metadata() { metadata_.reset(); }

    // The path of an entry in .weft/ that has the same files for everyone: those of the first to get there.
    std::filesystem::path agree(const std::string& name, const std::function<Files()>& propose) const;

private:
    void check_layout(const Layout& layout, const std::string& name);
    void publish(const std::filesystem::path& entry) const;
    MetadataText read_metadata() const;

    std::filesystem::path path_;
    CtfVersion version_;
    bool is_remote_ = false;
    Uuid uuid_{};
    std::optional<MetadataText> metadata_;  // a text that has been published; perhaps not the newest
};

}  // namespace weft::writer
