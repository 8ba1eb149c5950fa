#include "output/destination.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "output/staging.hpp"

namespace weft::output {

namespace fs = std::filesystem;

Destination::Destination(const fs::path& path, Mode mode)
    : mode_(mode), descriptor_(open(path)), buffer_(descriptor_) {}

int Destination::open(const fs::path& path) {
    if (path.empty() || path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
    std::error_code absent;
    const fs::file_status status = fs::status(path, absent);
    if (fs::is_directory(status) || !path.has_filename())
        throw std::runtime_error{path.string() + ": this names a folder, but the output is one file"};
    if (!fs::is_other(status)) {
        refuse_inside_trace(path);
        if (fs::exists(status) && mode_ == Mode::create)
            throw std::runtime_error{path.string() + ": this exists already; --force replaces it"};
        target_ = resolved(path);
        if (mode_ != Mode::grow) staged_ = staging_name(target_.parent_path());
    }
    // What replaces a private file is private too.
    const auto permissions = fs::exists(status) ? static_cast<mode_t>(status.permissions() & fs::perms::all) : 0666;
    const int descriptor = ::open(
        (!staged_.empty()   ? staged_
         : !target_.empty() ? target_
                            : path)
            .c_str(),
        O_WRONLY | O_CREAT | O_CLOEXEC | (target_.empty() ? 0 : O_NOFOLLOW) | (staged_.empty() ? O_TRUNC : O_EXCL),
        permissions);
    if (descriptor < 0) throw std::system_error{errno, std::generic_category(), path};
    return descriptor;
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
