#include "launcher/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace weft::launcher {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

// Returns why the command did not start, or 0.
int start(const Launch& launch, const sigset_t& usual_mask, pid_t& child) {
    std::vector<std::string> command = launch.command, environment;
    for (const auto& [name, value] : launch.environment.values)
        environment.emplace_back(name).append("=").append(value);
    const std::vector<char*> arguments = pointers_to(command), variables = pointers_to(environment);

    std::array<int, 2> report{};
    if (pipe2(report.data(), O_CLOEXEC) != 0 || (child = fork()) < 0)
        throw std::system_error{errno, std::generic_category(), "cannot start a process"};
    int error = 0;
    if (child == 0) {
        // SIGKILL cannot be passed on, and a launcher that got it could not end its ranks.
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        std::signal(SIGPIPE, SIG_DFL);
        sigprocmask(SIG_SETMASK, &usual_mask, nullptr);
        execvpe(arguments[0], arguments.data(), variables.data());
        error = errno;
        _exit(write(report[1], &error, sizeof error) > 0 && error == ENOENT ? 127 : 126);
    }
    close(report[1]);
    if (read(report[0], &error, sizeof error) != sizeof error) error = 0;
    close(report[0]);
    return error;
}

// A terminal sends these to its whole foreground group, and a second one would make mpirun leave without cleaning up.
bool is_from_keyboard(const siginfo_t& signal) {
    return signal.si_code == SI_KERNEL && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
}

}  // namespace

Ending run_child(const Launch& launch, const std::function<void()>& when_started) {
    sigset_t awaited, usual_mask;
    sigemptyset(&awaited);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
        sigaddset(&awaited, number);
    std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the status would be lost
    sigprocmask(SIG_BLOCK, &awaited, &usual_mask);

    pid_t child = 0;
    const int start_error = start(launch, usual_mask, child);
    if (when_started && start_error == 0) when_started();
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal{};
        if (sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD && !is_from_keyboard(signal))
            kill(child, signal.si_signo);
    }
    // What has ended the command may still be pending here, and must not cut off the summary.
    for (const timespec at_once{}; sigtimedwait(&awaited, nullptr, &at_once) > 0;) continue;
    sigprocmask(SIG_SETMASK, &usual_mask, nullptr);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), start_error};
}

}  // namespace weft::launcher
