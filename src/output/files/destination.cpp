#include "output/files/destination.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "output/files/staging.hpp"

namespace weft::output {

namespace fs = std::filesystem;

Destination::Destination(const fs::path& path, Mode mode, const Sources& sources)
    : mode_(mode), descriptor_(open(path, sources)), buffer_(descriptor_) {}

int Destination::open(const fs::path& path, const Sources& sources) {
    if (path.empty() || path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
    std::error_code absent;
    const fs::file_status status = fs::status(path, absent);
    if (fs::is_directory(status) || !path.has_filename())
        throw std::runtime_error{path.string() + ": this names a folder, but the output is one file"};
    const auto open_as = [&](const fs::path& name, int flags, fs::perms permissions) {
        const int descriptor = ::open(name.c_str(), O_WRONLY | O_CLOEXEC | flags, static_cast<mode_t>(permissions));
        if (descriptor < 0) throw std::system_error{errno, std::generic_category(), path};
        return descriptor;
    };
    if (fs::is_other(status)) return open_as(path, O_TRUNC, fs::perms::none);

    refuse_inside_trace(path);
    const auto is_target = [&](const fs::path& source) { return fs::equivalent(source, path, absent); };
    if (fs::exists(status) && std::ranges::any_of(sources.files, is_target))
        throw std::runtime_error{path.string() + ": this holds the trace that is being read; choose another name"};
    if (fs::exists(status) && mode_ == Mode::create)
        throw std::runtime_error{path.string() + ": this exists already; --force replaces it"};
    target_ = resolved(path);
    const fs::perms widest = widest_permissions(sources, target_.parent_path());
    // What replaces a private file is private too.
    const fs::perms usual = fs::exists(status) ? status.permissions() & fs::perms::all : plain_file_permissions;
    if (mode_ != Mode::grow) {
        staged_ = staging_name(target_.parent_path());
        return open_as(staged_, O_CREAT | O_EXCL, usual & widest);
    }
    // A file that is written anew would keep its permissions, its group and its readers.
    if (!is_public(widest) || (usual & ~widest) != fs::perms::none) fs::remove(target_);
    return open_as(target_, O_CREAT | O_TRUNC | O_NOFOLLOW, usual & widest);
}

Destination::~Destination() {
    if (descriptor_ != STDOUT_FILENO) close(descriptor_);
    if (!staged_.empty()) unlink(staged_.c_str());
}

bool Destination::is_terminal() const { return isatty(descriptor_) != 0; }

bool Destination::wait(std::chrono::milliseconds time) {
    buffer_.flush();
    pollfd closed{descriptor_, 0, 0};
    return poll(&closed, 1, static_cast<int>(time.count())) <= 0;
}

void Destination::finish() {
    buffer_.flush();
    if (descriptor_ != STDOUT_FILENO && close(std::exchange(descriptor_, STDOUT_FILENO)) != 0)
        throw std::system_error{errno, std::generic_category(), "cannot write the output"};
    if (!staged_.empty()) publish_file(staged_, target_, mode_ != Mode::create);
    staged_.clear();
}

}  // namespace weft::output
