#include "output/shards.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace weft::output {
namespace {

namespace fs = std::filesystem;

constexpr const char* marks = ".weft-shards";

}  // namespace

// Shards of two divisions would overlap, and no shard can know that the others are not still writing theirs.
std::string obstacle_to_shard(const std::vector<fs::path>& entries, const std::string& extension, TracePart shard,
                              bool replace) {
    for (const fs::path& entry : entries) {
        if (entry.filename() != marks) {
            if (entry.extension() == extension && fs::is_directory(entry)) continue;
            return fmt::format("this folder holds `{}`, which is no table of shards; choose another folder",
                               entry.filename().string());
        }
        for (const fs::path& division : fs::directory_iterator{entry}) {
            if (division.filename() != std::to_string(shard.count))
                return fmt::format("this folder holds {} shards, not {}; remove it, or choose another",
                                   division.filename().string(), shard.count);
            if (!replace && fs::exists(division / std::to_string(shard.index)))
                return fmt::format("shard {} is there already; --force replaces it", shard.index);
        }
    }
    return {};
}

void publish_shard(const fs::path& staged, const fs::path& target, const std::string& extension, TracePart shard) {
    const fs::path mark = target / marks / std::to_string(shard.count) / std::to_string(shard.index);
    const std::string name = fmt::format("part-{:05}-of-{:05}{}", shard.index, shard.count, extension);
    fs::create_directories(mark.parent_path());
    fs::remove(mark);
    for (const fs::path& table : fs::directory_iterator{target}) {
        if (table.extension() == extension) fs::remove(table / name);
    }
    for (const fs::path& file : std::vector<fs::path>{fs::directory_iterator{staged}, {}}) {
        fs::create_directory(target / file.filename());
        fs::rename(file, target / file.filename() / name);
    }
    std::FILE* stream = std::fopen(mark.c_str(), "we");
    if (stream == nullptr || std::fclose(stream) != 0) throw std::system_error{errno, std::generic_category(), mark};
}

}  // namespace weft::output
