#include "writer/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "writer/messages.hpp"
#include "system/posix.hpp"

namespace weft::writer {

std::optional<std::string> read_file(const std::filesystem::path& path) {
    const File file{path.c_str(), O_RDONLY};
    if (file.error() == ENOENT) return std::nullopt;
    if (file.error() != 0) fail_at(path, "cannot open", file.error());
    std::string content;
    for (std::size_t size = 0;;) {
        content.resize(std::max<std::size_t>(2 * size, 16 << 10));
        const ssize_t count = read(file.descriptor(), &content[size], content.size() - size);
        if (count < 0) fail_at(path, "cannot read", errno);
        if (count == 0) return content.substr(0, size);
        size += static_cast<std::size_t>(count);
    }
}

bool is_on_remote_file_system(const std::filesystem::path& path) {
    static constexpr auto remote = std::to_array<std::uint32_t>({
        0x00006969,  // NFS
        0x0BD00BD0,  // Lustre
        0x47504653,  // GPFS
        0x19830326,  // BeeGFS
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
    return statfs(path.c_str(), &status) == 0 &&
           std::find(remote.begin(), remote.end(), static_cast<std::uint32_t>(status.f_type)) != remote.end();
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
