#include "reader/source/source.hpp"

#include <weft/reader.hpp>

#include <fmt/core.h>

#include <thread>

#include "reader/live/session.hpp"
#include "reader/source/archive.hpp"
#include "reader/source/disk.hpp"

namespace weft::reader {

std::shared_ptr<Source> open_source(const std::filesystem::path& given, const FilePool::OnRead& on_read) {
    namespace fs = std::filesystem;
    if (is_live_address(given.native())) return open_live_session(given.native());
    if (given != "-") {
        std::error_code error;
        const fs::file_status status = fs::status(given, error);
        if (error) throw ReadError{fmt::format("{}: {}", given.string(), error.message())};
        if (fs::is_directory(status)) return open_disk_folder(given);
    }
    const fs::path parent = given.has_parent_path() ? given.parent_path() : ".";
    if (given.filename() == "metadata") return open_disk_folder(parent);
    if (std::shared_ptr<Source> archive = open_archive(given, on_read)) return archive;
    if (given == "-") throw ReadError{"standard input is no zip or tar archive"};
    std::error_code ignored;
    throw ReadError{fmt::format("{}: a trace is a folder, or a zip or tar archive of one{}", given.string(),
                                fs::exists(parent / "metadata", ignored)
                                    ? fmt::format("; give {}, and choose this stream with --stream", parent.string())
                                    : "")};
}

Sources open_whole_sources(std::span<const std::filesystem::path> given, const FilePool::OnRead& on_read) {
    Sources sources;
    for (const std::filesystem::path& path : given) sources.push_back(open_source(path, on_read));
    const auto is_awaited = [](const std::shared_ptr<Source>& source) {
        return !source->is_on_disk() && !source->has_ended();
    };
    while (std::ranges::any_of(sources, is_awaited)) {
        bool has_more = false;
        for (const std::shared_ptr<Source>& source : sources) has_more |= source->grow();
        if (on_read) on_read(0);
        if (!has_more) std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
    return sources;
}

}  // namespace weft::reader
