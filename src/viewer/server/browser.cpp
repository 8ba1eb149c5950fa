#include "viewer/server/browser.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace weft::viewer {
namespace {

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool is_remote() { return !variable("SSH_CONNECTION").empty(); }

}  // namespace

std::string open_browser(const std::string& address) {
    std::string program = variable("BROWSER");
    program = program.substr(0, program.find(':'));
    // A forwarded display would run the browser on the login node.
    const bool has_desktop = !is_remote() && !(variable("DISPLAY").empty() && variable("WAYLAND_DISPLAY").empty());
    if (program.empty() && !has_desktop) return {};
    if (program.empty()) program = "xdg-open";

    // In a session of its own, the browser outlives Ctrl-C and leaves the terminal alone.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t ignored;
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);

    std::string argument = address;
    char* const words[] = {program.data(), argument.data(), nullptr};
    pid_t child = 0;
    const int error = posix_spawnp(&child, program.c_str(), &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) return fmt::format("cannot start the browser `{}`: {}", program, std::strerror(error));
    std::thread{[child] { waitpid(child, nullptr, 0); }}.detach();
    return {};
}

std::string tunnel_advice(std::uint16_t port) {
    utsname host{};
    if (!is_remote() || uname(&host) != 0) return {};
    return fmt::format("on your own computer, first run `ssh -N -L {0}:127.0.0.1:{0} {1}`", port, &host.nodename[0]);
}

}  // namespace weft::viewer
