// The file `metadata`, which any number of processes extend. docs/layout.md gives the protocol and why it holds.
#pragma once

#include <span>
#include <vector>

#include "writer/folder/metadata_text.hpp"
#include "writer/folder/shared_folder.hpp"

namespace weft::writer {

// Everything here throws Failure or std::system_error, and runs under Uninterrupted.
class SharedMetadata {
public:
    // The folder must outlive this.
    SharedMetadata(const SharedFolder& folder, CtfVersion version);

    struct Declared {
        std::vector<std::optional<std::uint16_t>> ids;  // by class; none where the trace has no room for it
        const EnvironmentEntry* conflict = nullptr;     // the file has another value for it, so nothing was added
    };
    // Returns once the file has these. If it had them already, this takes no I/O.
    Declared declare(std::span<const EventClass* const> classes, std::span<const EnvironmentEntry> entries);

    // Brings the copy of the text up to date, which also checks that the file is this trace's.
    void read_on();
    // Frees the copy.
    void forget() { text_ = MetadataText{version_}; }

private:
    struct Missing;

    void take_step(const std::string& new_entries, const Missing& missing, bool may_help);
    SharedFolder::Files propose(const std::string& new_entries, const Missing& missing) const;
    std::string print(const Missing& missing, MetadataCost taken, std::size_t most_bytes) const;
    bool has_room(const MetadataCost& taken, std::size_t id, const std::string& key) const;

    const SharedFolder& folder_;
    CtfVersion version_;
    MetadataText text_;  // as published; perhaps not the newest
};

}  // namespace weft::writer
