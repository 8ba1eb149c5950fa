#include "import/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <system_error>

namespace weft::import {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// An open input. While it is a pipe or a device, Ctrl-C makes read() return.
class Source {
public:
    explicit Source(const std::string& path)
        : descriptor_{path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)} {
        if (descriptor_ < 0) throw std::system_error{errno, std::generic_category(), input_name(path)};
        fstat(descriptor_, &status_);
        struct sigaction action {};
        action.sa_handler = [](int) { interrupted = 1; };
        sigaction(SIGINT, S_ISREG(status_.st_mode) ? nullptr : &action, &earlier_action_);
    }
    ~Source() {
        sigaction(SIGINT, &earlier_action_, nullptr);
        close(descriptor_);
    }
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;

    int descriptor() const { return descriptor_; }
    std::size_t known_bytes() const { return S_ISREG(status_.st_mode) ? static_cast<std::size_t>(status_.st_size) : 0; }

private:
    int descriptor_;
    struct stat status_ {};
    struct sigaction earlier_action_ {};
};

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

std::string read_input(const std::string& path) {
    const Source source{path};
    const auto check_size = [&](std::size_t bytes) {
        if (bytes <= max_input_bytes) return;
        throw std::runtime_error{fmt::format("{}: is larger than the limit of 1 GiB", input_name(path))};
    };
    check_size(source.known_bytes());
    std::string bytes;
    bytes.reserve(source.known_bytes());
    for (std::array<char, 1 << 16> block; interrupted == 0;) {
        const ssize_t count = read(source.descriptor(), block.data(), block.size());
        // A serial port that is unplugged says EIO.
        if (count == 0 || (count < 0 && errno == EIO && source.known_bytes() == 0 && !bytes.empty())) break;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) throw std::system_error{errno, std::generic_category(), input_name(path)};
        check_size(bytes.size() + static_cast<std::size_t>(count));
        bytes.append(block.data(), static_cast<std::size_t>(count));
    }
    return bytes;
}

}  // namespace weft::import
