#include "writer/streams/keeper.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "writer/streams/window.hpp"

// The same function as clone(), which ThreadSanitizer would take for a fork() in a program that is built with it.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __clone(int (*body)(void*), void* stack, int flags, void* argument, ...);

namespace weft::writer {
namespace {

// The loader may know the library by a relative path, which holds only until the program changes its folder.
std::array<char, PATH_MAX> library_path;

__attribute__((constructor)) void find_library() {
    const Uninterrupted uninterrupted;
    Dl_info self{};
    if (dladdr(&library_path, &self) == 0 || realpath(self.dli_fname, library_path.data()) == nullptr)
        library_path[0] = '\0';
}

constexpr std::size_t stack_bytes = 64 << 10;

// Unlike fork(), this copies no page tables and runs none of the program's handlers. The caller sleeps until the new
// process exits or calls exec(), and is sent no signal then.
constexpr int borrowing_memory = CLONE_VM | CLONE_VFORK | CLONE_UNTRACED;

struct Launch {
    const char* arguments[3];
    int segment;
    unsigned char* keeper_stack;
    int error;
};

// The next two run on the memory and the thread-local variables of the caller, so they only make system calls.

__attribute__((no_sanitize("address", "thread"))) int become_keeper(void* argument) {
    Launch& launch = *static_cast<Launch*>(argument);
    syscall(SYS_setsid);
    syscall(SYS_chdir, "/");
    syscall(SYS_dup3, launch.segment, STDIN_FILENO, 0);
    constexpr long close_range = 436;  // since Linux 5.9, and the same on every architecture
    if (syscall(close_range, STDOUT_FILENO, ~0U, 0) != 0) {
        rlimit64 limit{};
        syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
        for (rlim64_t descriptor = STDOUT_FILENO; descriptor < limit.rlim_cur; ++descriptor)
            syscall(SYS_close, descriptor);
    }
    const char* const no_variables = nullptr;
    syscall(SYS_execve, launch.arguments[0], launch.arguments, &no_variables);
    launch.error = errno;
    return 1;
}

// This one's end makes an orphan of the keeper.
__attribute__((no_sanitize("address", "thread"))) int start_and_leave(void* argument) {
    Launch& launch = *static_cast<Launch*>(argument);
    const int keeper = __clone(become_keeper, launch.keeper_stack, borrowing_memory, &launch);
    if (keeper < 0) launch.error = errno;
    if (keeper > 0 && launch.error != 0) syscall(SYS_wait4, keeper, nullptr, __WALL, nullptr);
    return 0;
}

bool adopts_orphans() {
    int is_subreaper = 0;
    return getpid() == 1 || (prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper) == 0 && is_subreaper != 0);
}

}  // namespace

std::string keeper_path() { return std::filesystem::path{library_path.data()}.parent_path() / "weft" / "weft-keeper"; }

int start_keeper(const char* program, const File& segment, const char* folder) noexcept {
    if (adopts_orphans()) return ECHILD;
    if (segment.error() != 0) return segment.error();
    const Window stacks = Window::scratch(2 * stack_bytes);
    if (!stacks) return errno;

    Launch launch{{program, folder, nullptr}, segment.descriptor(), stacks.bytes_at(stack_bytes), 0};
    const int go_between = __clone(start_and_leave, stacks.bytes_at(2 * stack_bytes), borrowing_memory, &launch);
    if (go_between < 0) return errno;
    waitpid(go_between, nullptr, __WALL);
    return launch.error;
}

}  // namespace weft::writer
