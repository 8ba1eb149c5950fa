#include "import/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <stdexcept>
#include <system_error>

namespace weft::import {
namespace {

volatile std::sig_atomic_t interrupted = 0;

constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP};

// An open input. While it is a pipe or a device, those signals end it, since what it has sent is nowhere but in memory.
class Source {
public:
    explicit Source(const std::string& path)
        : descriptor_{path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC)} {
        if (descriptor_ < 0) throw std::system_error{errno, std::generic_category(), input_name(path)};
        fstat(descriptor_, &status_);
        make_raw();
        struct sigaction action {};
        action.sa_handler = [](int) { interrupted = 1; };
        for (std::size_t i = 0; i < ending_signals.size(); ++i) {
            sigaction(ending_signals[i], nullptr, &earlier_actions_[i]);
            const bool is_under_nohup = ending_signals[i] == SIGHUP && earlier_actions_[i].sa_handler == SIG_IGN;
            if (!S_ISREG(status_.st_mode) && !is_under_nohup) sigaction(ending_signals[i], &action, nullptr);
        }
    }
    ~Source() {
        for (std::size_t i = 0; i < ending_signals.size(); ++i) {
            // `timeout` and a closing terminal send their signal twice. Only a second Ctrl-C means "give up".
            if (interrupted == 0 || ending_signals[i] == SIGINT)
                sigaction(ending_signals[i], &earlier_actions_[i], nullptr);
        }
        if (earlier_mode_) tcsetattr(descriptor_, TCSANOW, &*earlier_mode_);
        close(descriptor_);
    }
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;

    // False once a signal has ended the input. They are blocked between the test and the wait, so that none is missed.
    bool wait() const {
        sigset_t ending, usual;
        sigemptyset(&ending);
        for (const int number : ending_signals) sigaddset(&ending, number);
        pthread_sigmask(SIG_BLOCK, &ending, &usual);
        pollfd request{.fd = descriptor_, .events = POLLIN};
        while (interrupted == 0 && ppoll(&request, 1, nullptr, &usual) < 0 && errno == EINTR) continue;
        pthread_sigmask(SIG_SETMASK, &usual, nullptr);
        return interrupted == 0;
    }

    int descriptor() const { return descriptor_; }
    std::size_t known_bytes() const { return S_ISREG(status_.st_mode) ? static_cast<std::size_t>(status_.st_size) : 0; }

private:
    // A serial port starts out changing bytes, and echoing them to the target. The user's own terminal, which alone has
    // a foreground group to tell, must keep its Ctrl-C.
    void make_raw() {
        termios mode{};
        if (tcgetattr(descriptor_, &mode) != 0 || tcgetpgrp(descriptor_) >= 0) return;
        earlier_mode_ = mode;
        cfmakeraw(&mode);
        mode.c_cflag = earlier_mode_->c_cflag;  // parity and the like are the target's choice
        tcsetattr(descriptor_, TCSANOW, &mode);
    }

    int descriptor_;
    std::optional<termios> earlier_mode_;
    struct stat status_ {};
    std::array<struct sigaction, ending_signals.size()> earlier_actions_{};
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
    for (std::array<char, 1 << 16> block; source.wait();) {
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
