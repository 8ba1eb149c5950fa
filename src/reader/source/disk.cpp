#include "reader/source/disk.hpp"

#include <algorithm>
#include <cerrno>

namespace weft::reader {
namespace {

namespace fs = std::filesystem;

class DiskFolder final : public Source {
public:
    using Source::Source;

    Listing list(const fs::path& folder, ProblemLog& problems) const override {
        struct stat status {};
        stat(folder.c_str(), &status);
        Listing listing{{status.st_dev, status.st_ino}};
        for (std::string& name : visible_names(folder, problems)) {
            std::string path = folder / name;
            if (stat(path.c_str(), &status) != 0) {
                // A dangling link, or a file that was just deleted, holds nothing.
                if (errno != ENOENT && errno != ENOTDIR)
                    problems.add(Severity::error, Cause::unreadable_file, path, std::nullopt,
                                 "cannot read the file: " + std::generic_category().message(errno));
            } else if (S_ISDIR(status.st_mode)) {
                listing.folders.push_back(std::move(name));
            } else if (S_ISREG(status.st_mode)) {
                listing.files.push_back(file_of(std::move(path), status));
            }
        }
        return listing;
    }

    std::optional<File> find(const fs::path& file) const override {
        struct stat status {};
        if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
        return file_of(file, status);
    }

    bool is_on_disk() const override { return true; }
    bool has_ended() const override { return false; }

private:
    static File file_of(std::string path, const struct stat& status) {
        return {.path = std::move(path),
                .size = static_cast<std::uint64_t>(status.st_size),
                .identity = {status.st_dev, status.st_ino}};
    }

    static std::vector<std::string> visible_names(const fs::path& folder, ProblemLog& problems) {
        std::vector<std::string> names;
        std::error_code error;
        for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
             entry.increment(error)) {
            if (std::string name = entry->path().filename(); !name.starts_with('.')) names.push_back(std::move(name));
        }
        if (error)
            problems.add(Severity::error, Cause::unreadable_file, folder, std::nullopt,
                         "cannot list the folder: " + error.message());
        std::ranges::sort(names);
        return names;
    }
};

}  // namespace

std::shared_ptr<Source> open_disk_folder(const fs::path& folder) { return std::make_shared<DiskFolder>(folder); }

}  // namespace weft::reader
