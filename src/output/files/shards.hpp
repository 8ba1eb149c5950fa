// A folder of tables that several processes write at once, without talking to each other. Each table is a folder with a
// file for each shard that has rows, and `.weft-shards/N/K` says that shard K of N is whole.
#pragma once

#include <weft/reader.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace weft::output {

struct Shard {
    TracePart part;
    std::string extension;  // of the tables
    std::string source;     // the same for all shards of a set
};

// A digest of what decides the rows: the streams' files and sizes, the selection, and `labels`.
std::string shard_source(const Reader& reader, bool labels);

// Why the shard must not go into a folder that has these entries; empty if it may.
std::string obstacle_to_shard(const std::vector<std::filesystem::path>& entries, const Shard& shard, bool replace);

// Moves the files of `staged` into their tables' folders, in the place of this shard's earlier ones.
void publish_shard(const std::filesystem::path& staged, const std::filesystem::path& target, const Shard& shard,
                   std::filesystem::perms widest);

}  // namespace weft::output
