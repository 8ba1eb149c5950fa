// In a launcher under `weft record`, loads the module that makes it pass Weft's variables on to the ranks. Only here
// are its real options and environment known, since a script may start it.

#include <dlfcn.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>

#include "../installation.hpp"
#include "../mpi/attachment.hpp"
#include "object.hpp"
#include "process.hpp"
#include "recorder.hpp"

namespace weft::mpi {
namespace {

// A launcher may be a script, or be called through a link of any name.
bool is_in_launcher() {
    std::array<char, PATH_MAX> program{};
    const char* as_called = pointer_at<const char*>(getauxval(AT_EXECFN));
    return (as_called != nullptr && is_launcher(as_called)) ||
           (readlink("/proc/self/exe", program.data(), program.size() - 1) > 0 && is_launcher(program.data()));
}

// glibc gives a constructor the very arguments that main() will get.
[[gnu::constructor]] void prepare_process(int count, char** arguments) {
    const int saved_errno = errno;
    const bool is_launcher = !preloaded_name().empty() && is_in_launcher();
    // A job's other processes, such as the daemons that start its ranks, are not the user's program.
    if (is_launcher) {
        unsetenv(processes_variable);
    } else {
        record_if_plain_program();
    }
    if (is_launcher && access(notes_path().c_str(), W_OK) == 0) {
        void* module = dlopen(module_path({"launchers"}).c_str(), RTLD_NOW);
        if (void* prepare = module != nullptr ? dlsym(module, "weft_prepare_launcher") : nullptr) {
            reinterpret_cast<decltype(&weft_prepare_launcher)>(prepare)(
                count, arguments, Text{preloaded_name()}.c_str(), notes_path().c_str());
        } else {
            report(note::hint, {"`", program_invocation_short_name,
                                "` could not be told to pass Weft's variables on: ", dlerror()});
        }
    }
    errno = saved_errno;
}

}  // namespace
}  // namespace weft::mpi
