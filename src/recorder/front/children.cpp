// Keeps this library in the programs that a process starts. A script or a launcher that sets LD_PRELOAD means to add a
// library of its own, so Weft's is put back in. One that removes the variable is obeyed.
//
// The exec functions may be called after vfork(), so they use nothing but the stack.

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>
#include <weft/export.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "../installation.hpp"
#include "files.hpp"
#include "process.hpp"

namespace weft::mpi {
namespace {

using List = char* const*;

// The function that the program would have called.
template <class Function>
class Next {
public:
    constexpr explicit Next(const char* name) : name_{name} {}

    Function* get() {
        if (function_ != nullptr) return function_;
        void* found = dlsym(RTLD_NEXT, name_);
        // Before glibc 2.36 that finds the oldest version of posix_spawn(), which gives any unknown file to a shell.
        void* newer = dlvsym(RTLD_NEXT, name_, "GLIBC_2.15");
        if (newer != nullptr && found == dlvsym(RTLD_NEXT, name_, "GLIBC_2.2.5")) found = newer;
        dlerror();
        return function_ = reinterpret_cast<Function*>(found);
    }

private:
    const char* name_;
    Function* function_ = nullptr;
};

using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, List, List);
constinit Next<int(const char*, List)> next_execv{"execv"}, next_execvp{"execvp"};
constinit Next<int(const char*, List, List)> next_execve{"execve"}, next_execvpe{"execvpe"};
constinit Next<Spawn> next_spawn{"posix_spawn"}, next_spawnp{"posix_spawnp"};
constinit Next<int(const char*)> next_system{"system"};
constinit Next<FILE*(const char*, const char*)> next_popen{"popen"};

// dlsym() must not be called after vfork().
[[gnu::constructor]] void find_next_functions() {
    [](auto&... next) { (next.get(), ...); }(next_execv, next_execvp, next_execve, next_execvpe, next_spawn,
                                             next_spawnp);
}

std::span<char* const> entries_in(List list) {
    if (list == nullptr) return {};
    return {list, std::ranges::find(list, std::unreachable_sentinel, nullptr)};
}

// Whether a program that gets this environment is meant to be traced.
bool is_followed(std::string_view program, List environment) {
    if (preloaded_name().empty()) return false;
    for (const std::string_view name : {"LD_PRELOAD", "WEFT_FOLDER"}) {
        const auto sets_it = [&](std::string_view entry) { return name_in(entry) == name; };
        if (std::ranges::any_of(entries_in(environment), sets_it)) continue;
        report(note::hint,
               {"`", program_invocation_short_name, "` has started `", last_part(program), "` without ", name});
        return false;
    }
    return true;
}

// What has to be put in front of the value of an entry such as LD_PRELOAD=libother.so. Empty if nothing.
std::string_view lacking_in(std::string_view entry) {
    const std::string_view name = name_in(entry), item = needed_in(name, preloaded_name());
    if (item.empty()) return {};
    entry.remove_prefix(name.size() + 1);
    return lists(entry, item) ? std::string_view{} : item;
}

// Calls `start` with the environment as it is, or else with a copy that lacks nothing.
auto with_mended(std::string_view program, List environment, auto start) {
    forget_all_descriptors();
    if (!is_followed(program, environment)) return start(environment);
    const std::span<char* const> entries = entries_in(environment);
    if (std::ranges::all_of(entries, [](const char* entry) { return lacking_in(entry).empty(); }))
        return start(environment);

    auto* const copy = static_cast<char**>(alloca((entries.size() + 1) * sizeof(char*)));
    *std::ranges::copy(entries, copy).out = nullptr;
    for (char*& entry : std::span{copy, entries.size()}) {
        const std::string_view old = entry, item = lacking_in(old);
        if (item.empty()) continue;
        const auto value = old.begin() + name_in(old).size() + 1;
        char* end = entry = static_cast<char*>(alloca(old.size() + item.size() + 2));
        end = std::ranges::copy(item, std::copy(old.begin(), value, end)).out;
        if (value != old.end()) *end++ = ':';
        *std::copy(value, old.end(), end) = '\0';
    }
    return start(copy);
}

// system() and popen() take no environment but the process's own.
void mend_own_environment() {
    with_mended("sh", environ, [](List mended) {
        if (mended == environ) return;
        for (const char* entry : entries_in(mended)) {
            const std::string_view name = name_in(entry);
            if (!needed_in(name, preloaded_name()).empty()) setenv(Text{name}.c_str(), entry + name.size() + 1, 1);
        }
    });
}

int execute(const char* path, List arguments, List environment) {
    return with_mended(path, environment, [&](List mended) { return next_execve.get()(path, arguments, mended); });
}

// `plain` takes the process's own environment, and `general` any.
int execute_in_own_environment(auto& plain, auto& general, const char* program, List arguments) {
    return with_mended(program, environ, [&](List mended) {
        return mended == environ ? plain.get()(program, arguments) : general.get()(program, arguments, mended);
    });
}

// Calls `start` with the arguments of execl() as a list. `rest` is then past their null.
int with_list(const char* first, va_list& rest, auto start) {
    va_list counted;
    va_copy(counted, rest);
    std::size_t count = 0;
    for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
    va_end(counted);
    auto* const list = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
    list[0] = const_cast<char*>(first);
    for (std::size_t i = 1; i <= count; ++i) list[i] = va_arg(rest, char*);
    return start(list);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" {

WEFT_API int execve(const char* path, List arguments, List environment) noexcept {
    return execute(path, arguments, environment);
}

WEFT_API int execvpe(const char* name, List arguments, List environment) noexcept {
    return with_mended(name, environment, [&](List mended) { return next_execvpe.get()(name, arguments, mended); });
}

WEFT_API int execv(const char* path, List arguments) noexcept {
    return execute_in_own_environment(next_execv, next_execve, path, arguments);
}

WEFT_API int execvp(const char* name, List arguments) noexcept {
    return execute_in_own_environment(next_execvp, next_execvpe, name, arguments);
}

WEFT_API int execl(const char* path, const char* first, ...) noexcept {
    va_list rest;
    va_start(rest, first);
    const int result = with_list(
        first, rest, [&](List list) { return execute_in_own_environment(next_execv, next_execve, path, list); });
    va_end(rest);
    return result;
}

WEFT_API int execlp(const char* name, const char* first, ...) noexcept {
    va_list rest;
    va_start(rest, first);
    const int result = with_list(
        first, rest, [&](List list) { return execute_in_own_environment(next_execvp, next_execvpe, name, list); });
    va_end(rest);
    return result;
}

WEFT_API int execle(const char* path, const char* first, ...) noexcept {
    va_list rest;
    va_start(rest, first);
    const int result = with_list(first, rest, [&](List list) { return execute(path, list, va_arg(rest, List)); });
    va_end(rest);
    return result;
}

WEFT_API int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                         const posix_spawnattr_t* attributes, List arguments, List environment) {
    return with_mended(path, environment, [&](List mended) {
        return next_spawn.get()(child, path, actions, attributes, arguments, mended);
    });
}

WEFT_API int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                          const posix_spawnattr_t* attributes, List arguments, List environment) {
    return with_mended(name, environment, [&](List mended) {
        return next_spawnp.get()(child, name, actions, attributes, arguments, mended);
    });
}

WEFT_API int system(const char* command) {
    mend_own_environment();
    return next_system.get()(command);
}

WEFT_API FILE* popen(const char* command, const char* mode) {
    mend_own_environment();
    return next_popen.get()(command, mode);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace weft::mpi
