#include "output/format.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace weft::output {
namespace {

namespace fs = std::filesystem;

bool is_in_trace(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(fs::weakly_canonical(fs::absolute(path), ignored).parent_path() / "metadata", ignored);
}

int open_output(const fs::path& path, bool replace) {
    if (path.empty() || path == "-") return STDOUT_FILENO;
    if (is_in_trace(path))
        throw std::runtime_error{path.string() +
                                 ": this is inside a trace, which it would spoil; choose another folder"};
    std::error_code ignored;
    const bool is_device = fs::is_other(path, ignored);
    const int descriptor =
        open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (replace || is_device ? O_TRUNC : O_EXCL), 0666);
    if (descriptor < 0 && errno == EEXIST)
        throw std::runtime_error{path.string() + ": this exists already; --force replaces it"};
    if (descriptor < 0) throw std::system_error{errno, std::generic_category(), path};
    return descriptor;
}

}  // namespace

std::uint64_t write_all(Reader& reader, Format& format) {
    format.start(reader);
    std::uint64_t count = 0;
    for (const EventView& event : reader) {
        format.write(event);
        ++count;
    }
    return count;
}

Destination::Destination(const fs::path& path, bool replace)
    : descriptor_(open_output(path, replace)), buffer_(descriptor_) {}

Destination::~Destination() {
    if (descriptor_ != STDOUT_FILENO) close(descriptor_);
}

bool Destination::is_terminal() const { return isatty(descriptor_) != 0; }

bool Destination::wait(std::chrono::milliseconds time) {
    buffer_.flush();
    pollfd closed{descriptor_, 0, 0};
    return poll(&closed, 1, static_cast<int>(time.count())) <= 0;
}

void Destination::finish() {
    buffer_.flush();
    if (descriptor_ != STDOUT_FILENO && close(std::exchange(descriptor_, STDOUT_FILENO)) != 0) {
        throw std::system_error{errno, std::generic_category(), "cannot write the output"};
    }
}

}  // namespace weft::output
