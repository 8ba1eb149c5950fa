#include "spool/rescue.hpp"

#include <dirent.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spool/segment.hpp"

namespace weft::spool {
namespace {

constexpr std::size_t uuid_characters = 36;

template <class Visit>
void for_each_segment(std::string_view uuid, Visit visit) noexcept {
    DIR* folder = opendir(segments_folder);
    if (folder == nullptr) return;
    while (const dirent* entry = readdir(folder)) {
        std::string_view rest = entry->d_name;
        if (!rest.starts_with(segment_prefix)) continue;
        rest.remove_prefix(segment_prefix.size());
        if (rest.starts_with(uuid)) visit(dirfd(folder), entry->d_name);
    }
    closedir(folder);
}

// Anyone can put a file there, and a segment says where it is to be written.
bool is_own_private_file(const File& file) noexcept {
    struct stat status {};
    return fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

}  // namespace

void rescue(std::string_view uuid) noexcept {
    for_each_segment(uuid, [](int folder, const char* name) {
        const File file = File::adopt(openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
        if (!is_own_private_file(file) || flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0) return;
        const Uninterrupted uninterrupted;
        if (const Segment segment = Segment::open(file))
            segment.finish({.path = segment.head().folder.data(), .marker = segment.head().marker.data()});
    });
}

bool is_first_of_its_trace(std::string_view name) noexcept {
    if (name.size() < segment_prefix.size() + uuid_characters) return false;
    bool is_first = true;
    for_each_segment({name.data() + segment_prefix.size(), uuid_characters},
                     [&](int /*folder*/, const char* other) { is_first &= name <= other; });
    return is_first;
}

}  // namespace weft::spool
