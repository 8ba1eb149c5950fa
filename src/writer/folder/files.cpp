#include "writer/folder/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "writer/messages.hpp"

namespace weft::writer {

std::optional<std::string> read_file(const std::filesystem::path& path) {
    const File file = File::adopt(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string content;
    const int error = file.error() != 0 ? file.error() : read_rest(file, 0, content);
    if (error == ENOENT || error == ESTALE) return std::nullopt;
    if (error != 0) fail_at(path, "cannot read", error);
    return content;
}

int read_rest(const File& file, std::size_t offset, std::string& content) {
    for (std::size_t size = 0;;) {
        if (size == content.size()) content.resize(std::max<std::size_t>(2 * size, 16 << 10));
        const ssize_t count =
            pread(file.descriptor(), &content[size], content.size() - size, static_cast<off_t>(offset + size));
        if (count < 0) return errno;
        size += static_cast<std::size_t>(count);
        if (count != 0) continue;
        content.resize(size);
        return 0;
    }
}

void forget_cached_pages(const File& file, std::size_t offset) {
    const auto page = static_cast<std::size_t>(getpagesize());
    posix_fadvise(file.descriptor(), static_cast<off_t>(offset / page * page), 0, POSIX_FADV_DONTNEED);
}

FileSystem file_system_of(const std::filesystem::path& path) {
    constexpr std::uint32_t nfs = 0x6969;
    static constexpr auto remote = std::to_array<std::uint32_t>({
        0x0BD00BD0,  // Lustre
        0x47504653,  // GPFS
        0x19830326,  // BeeGFS
        0x18031977,  // WekaFS
        0xAAD7AAEA,  // PanFS
        0x20030528,  // OrangeFS
        0x00C36400,  // Ceph
        0xFF534D42,  // CIFS
        0xFE534D42,  // SMB2
        0x01021997,  // 9P
        0x5346414F,  // OpenAFS
        0x6B414653,  // kAFS
        0x01161970,  // GFS2
        0x7461636F,  // OCFS2
        0x65735546,  // FUSE: DAOS, GlusterFS, sshfs and the like
    });
    struct statfs status {};
    if (statfs(path.c_str(), &status) != 0) return FileSystem::local;
    const auto magic = static_cast<std::uint32_t>(status.f_type);
    if (magic == nfs) return FileSystem::nfs;
    return std::ranges::find(remote, magic) != remote.end() ? FileSystem::other_remote : FileSystem::local;
}

void make_folder(const std::filesystem::path& path) {
    if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail_at(path, "cannot create the folder", errno);
}

void write_new_file(const std::filesystem::path& path, const std::string& content) {
    File file{path.c_str(), O_WRONLY | O_CREAT | O_EXCL};
    int error = file.error();
    if (error == 0) error = file.write(content.data(), content.size(), 0);
    if (error == 0) error = file.close();
    if (error != 0) fail_at(path, "cannot write", error);
}

}  // namespace weft::writer
