#include "support/programs.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "support/files.hpp"

namespace weft::test {

Outcome run(const std::vector<std::string>& command) {
    const TemporaryFolder folder;
    const std::string out = folder / "out";
    const std::string err = folder / "err";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);

    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);

    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(out), read_file(err)};
}

Outcome shell(const std::filesystem::path& folder, const std::string& script, std::vector<std::string> wrapper) {
    const std::string start = R"(cd "$1" || exit; PATH=$2/bin:$PATH; WEFT=$3; )";
    wrapper.insert(wrapper.end(), {"sh", "-c", start + script, "sh", folder, WEFT_BINARY_DIR, WEFT_SOURCE_DIR});
    return run(wrapper);
}

bool is_installed(const std::string& program) {
    return run({"sh", "-c", R"(command -v "$1")", "sh", program}).status == 0;
}

}  // namespace weft::test
