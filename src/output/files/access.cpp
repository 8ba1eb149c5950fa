#include "output/files/access.hpp"

#include <endian.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <system_error>

#include "reader/live/session.hpp"
#include "reader/pass.hpp"

namespace weft::output {
namespace {

namespace fs = std::filesystem;

// The three bits of one class of users.
using Rights = unsigned;
constexpr Rights may_read = 4, may_search = 1, all_rights = 7;

// What every entry of the file's access control list allows, if it has one.
std::optional<Rights> common_to_acl(const fs::path& path) {
    constexpr const char* name = "system.posix_acl_access";
    const ssize_t bytes = getxattr(path.c_str(), name, nullptr, 0);
    if (bytes <= 0) return std::nullopt;
    std::string list(bytes, '\0');
    if (getxattr(path.c_str(), name, list.data(), list.size()) != bytes) return 0;
    Rights common = all_rights;
    posix_acl_xattr_entry entry{};
    for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof entry <= list.size(); at += sizeof entry) {
        std::memcpy(&entry, &list[at], sizeof entry);
        common &= le16toh(entry.e_perm);
    }
    return common;
}

// The group of a new file in the folder, if that is certain and the group's rights would go to nobody else.
std::optional<gid_t> group_of_new_files(fs::path folder) {
    struct stat status {};
    while (stat(folder.c_str(), &status) != 0 && folder.has_relative_path()) folder = folder.parent_path();
    // Some file systems give a file its folder's group, and others its process's.
    const bool is_certain = (status.st_mode & S_ISGID) != 0 || status.st_gid == getegid();
    const bool has_default_acl = getxattr(folder.c_str(), "system.posix_acl_default", nullptr, 0) > 0;
    return is_certain && !has_default_acl ? std::optional{status.st_gid} : std::nullopt;
}

// What the output's group and all others may do, as far as the sources so far allow it.
class Audience {
public:
    explicit Audience(const fs::path& output_folder) : group_id_(group_of_new_files(output_folder)) {
        // A folder that holds the output too keeps out the same people from both.
        for (fs::path folder = output_folder; judged_.insert(folder).second;) folder = folder.parent_path();
    }

    fs::perms permissions() const { return fs::perms::owner_all | static_cast<fs::perms>(group_ << 3 | others_); }

    void limit_by(const fs::path& source) {
        if (group_ == 0) return;
        std::error_code absent;
        const fs::path real = real_path(source);
        const fs::file_status status = fs::status(real, absent);
        // The permissions of a pipe or a serial port do not say who may see what it sends.
        if (!fs::is_regular_file(status) && !fs::is_directory(status)) return;
        const Rights needed = fs::is_directory(status) ? may_read | may_search : may_read;
        limit(real, [&](Rights given) { return (given & needed) == needed ? given | may_search : 0; });
        for (fs::path folder = real.parent_path(); judged_.insert(folder).second; folder = folder.parent_path())
            limit(folder, [](Rights given) { return (given & may_search) != 0 ? all_rights : 0; });
    }

private:
    // Empty if there is no such file. Stream files come by the thousand, so their folder is resolved once.
    fs::path real_path(const fs::path& source) {
        std::error_code absent;
        if (!source.has_parent_path() || !fs::is_regular_file(fs::symlink_status(source, absent)))
            return fs::canonical(source, absent);
        const auto [folder, is_new] = real_folders_.try_emplace(source.parent_path());
        if (is_new) folder->second = fs::canonical(folder->first, absent);
        return folder->second / source.filename();
    }

    template <typename Allow>
    void limit(const fs::path& path, const Allow& allow) {
        struct stat status {};
        if (stat(path.c_str(), &status) != 0) return;
        const Rights of_group = status.st_mode >> 3 & all_rights;
        const std::optional<Rights> by_acl = common_to_acl(path);
        const Rights of_everyone = by_acl.value_or(of_group & status.st_mode);
        others_ &= allow(of_everyone);
        group_ &= allow(status.st_gid == group_id_ && !by_acl ? of_group : of_everyone);
    }

    std::optional<gid_t> group_id_;
    Rights group_ = all_rights, others_ = all_rights;
    std::set<fs::path> judged_;  // folders
    std::map<fs::path, fs::path> real_folders_;
};

}  // namespace

Sources sources_of(std::span<const reader::TraceFolder> folders) {
    Sources sources;
    for (const reader::TraceFolder& folder : folders) {
        if (!folder.source->is_on_disk()) {
            const fs::path& root = folder.source->root();
            sources.are_unknown |= reader::is_live_address(root.native());
            sources.files.push_back(root == "-" ? "/dev/stdin" : root);
            continue;
        }
        sources.folders.push_back(folder.path);
        sources.files.emplace_back(folder.metadata.path);
        for (const reader::File& file : folder.files) sources.files.emplace_back(file.path);
    }
    return sources;
}

Sources sources_of(const Reader& reader) { return sources_of(catalog_of(reader).folders); }

Sources sources_in(const reader::Sources& growing) {
    try {
        reader::ProblemLog reported_by_the_reader;
        return sources_of(reader::discover(growing, reported_by_the_reader));
    } catch (const ReadError&) {
        return {.are_unknown = true};
    }
}

fs::perms widest_permissions(const Sources& sources, const fs::path& folder) {
    if (sources.are_unknown) return fs::perms::owner_all;
    Audience audience{folder};
    for (const fs::path& source : sources.folders) audience.limit_by(source);
    for (const fs::path& source : sources.files) audience.limit_by(source);
    return audience.permissions();
}

void narrow(const fs::path& path, fs::perms widest) {
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(path, ignored);
    const fs::perms surplus = status.permissions() & fs::perms::all & ~widest;
    if (surplus != fs::perms::none && !fs::is_symlink(status))
        fs::permissions(path, surplus, fs::perm_options::remove, ignored);
}

void make_folder(const fs::path& path, fs::perms widest) {
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (!error && mkdir(path.c_str(), static_cast<mode_t>(widest)) != 0 && errno != EEXIST)
        error.assign(errno, std::generic_category());
    if (error) throw std::system_error{error, path};
}

}  // namespace weft::output
