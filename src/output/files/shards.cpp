#include "output/files/shards.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <system_error>

#include "output/files/access.hpp"
#include "reader/pass.hpp"

namespace weft::output {
namespace {

namespace fs = std::filesystem;

constexpr const char* marks = ".weft-shards";

}  // namespace

std::string shard_source(const Reader& reader, bool labels) {
    const Selection& selection = pass_of(reader).selection();
    std::string text =
        fmt::format("{} {} {} {} {} {}", labels, selection.begin_ns.value_or(-1), selection.end_ns.value_or(-1),
                    selection.stream_intersection, fmt::join(selection.events, ","), selection.where);
    std::map<const StreamInfo*, Int128> offsets_ns;
    for (const auto& lane : catalog_of(reader).lanes) offsets_ns[lane.stream] = lane.timeline.offset_ns;
    for (const std::size_t index : pass_of(reader).selected_streams()) {
        const StreamInfo& stream = reader.streams()[index];
        text += fmt::format(" {} {} {} {}", stream.trace->schema->identity.uid, stream.files.front(), stream.bytes,
                            offsets_ns[&stream]);
    }
    return fmt::format("{:016x}", std::hash<std::string>{}(text));
}

// Shards of two divisions would overlap, and no shard can know that the others are not still writing theirs.
std::string obstacle_to_shard(const std::vector<fs::path>& entries, const Shard& shard, bool replace) {
    for (const fs::path& entry : entries) {
        if (entry.filename() != marks) {
            if (entry.extension() == shard.extension && fs::is_directory(entry)) continue;
            return fmt::format("this folder holds `{}`, which is no table of shards; choose another folder",
                               entry.filename().string());
        }
        for (const fs::path& division : fs::directory_iterator{entry}) {
            if (division.filename() != std::to_string(shard.part.count))
                return fmt::format("this folder holds {} shards, not {}; remove it, or choose another",
                                   division.filename().string(), shard.part.count);
            if (!replace && fs::exists(division / std::to_string(shard.part.index)))
                return fmt::format("shard {} is there already; --force replaces it", shard.part.index);
            // Each was compared with one before it. One that is being written is still empty.
            const fs::directory_iterator other{division};
            std::string source;
            if (!replace && other != fs::directory_iterator{} && std::ifstream{other->path()} >> source &&
                source != shard.source)
                return "this folder holds shards of another trace or selection, or the trace has grown since";
        }
    }
    return {};
}

void publish_shard(const fs::path& staged, const fs::path& target, const Shard& shard, fs::perms widest) {
    const fs::path own_mark = target / marks / std::to_string(shard.part.count) / std::to_string(shard.part.index);
    const std::string name = fmt::format("part-{:05}-of-{:05}{}", shard.part.index, shard.part.count, shard.extension);
    make_folder(target / marks, widest);
    make_folder(own_mark.parent_path(), widest);
    fs::remove(own_mark);
    for (const fs::path& table : fs::directory_iterator{target}) {
        if (table.extension() == shard.extension) fs::remove(table / name);
    }
    for (const fs::path& file : std::vector<fs::path>{fs::directory_iterator{staged}, {}}) {
        make_folder(target / file.filename(), widest);
        fs::rename(file, target / file.filename() / name);
    }
    if (!(std::ofstream{own_mark} << shard.source << std::endl))
        throw std::system_error{errno, std::generic_category(), own_mark};
    narrow(own_mark, widest);
}

}  // namespace weft::output
