#include "reader/follow/watch.hpp"

#include <array>

#include "reader/source/disk.hpp"

namespace weft::reader {

Watch::Watch(const Catalog& catalog, const Growth& growth) : paths_(growth.searched_folders) {
    for (const TraceFolder& folder : catalog.folders) {
        if (!folder.source->is_on_disk()) continue;
        paths_.emplace_back(folder.metadata.path);
        paths_.insert(paths_.end(), folder.empty_files.begin(), folder.empty_files.end());
        for (const File& file : folder.files) {
            const auto known = growth.bookmarks.find(file.identity);
            if (known == growth.bookmarks.end() || known->second.by_stream.empty()) {
                places_.push_back({&file, 0});
                continue;
            }
            for (const auto& entry : known->second.by_stream)
                places_.push_back({&file, entry.second.packet_offset_bytes});
        }
    }
}

std::uint64_t Watch::fingerprint() {
    std::uint64_t sum = 0;
    const auto add = [&](std::uint64_t value) { sum = sum * 0x100000001B3 + value; };
    for (const std::filesystem::path& path : paths_) {
        struct stat status {};
        add(stat(path.c_str(), &status) == 0 ? version_in(status) : 0);
    }
    // A packet's context, which has the size of its content, is within these.
    std::array<char, 128> head{};
    for (const auto& [file, offset_bytes] : places_) {
        try {
            add(pool_.version_of(*file));
            add(std::hash<std::string_view>{}(
                {head.data(), pool_.read(*file, offset_bytes, head.data(), head.size())}));
        } catch (const std::system_error& error) {
            add(error.code().value());
        }
    }
    return sum;
}

}  // namespace weft::reader
