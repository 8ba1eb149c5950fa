// The entry of the module that the preloaded library loads into a launcher, before its main().

#include <dlfcn.h>
#include <mpi/attachment.hpp>

#include <cstdlib>
#include <cstring>

#include "launcher/forwarding.hpp"

namespace weft::launcher {
namespace {

// The name will not tell: every MPI has an mpirun.
Launcher::Kind kind_of_this_launcher() {
    if (dlsym(RTLD_DEFAULT, "prte_init") != nullptr) return Launcher::Kind::prrte;
    const bool is_orte = dlsym(RTLD_DEFAULT, "orte_init") != nullptr;
    dlerror();
    return is_orte ? Launcher::Kind::orte : Launcher::Kind::other;
}

void apply(const Launch& before, const Launch& after, char** arguments) {
    for (std::size_t i = 0; i < after.command.size(); ++i) {
        if (after.command[i] == before.command[i]) continue;
        if (char* word = strdup(after.command[i].c_str())) arguments[i] = word;
    }
    for (const auto& [name, value] : before.environment.values) {
        if (!after.environment.values.contains(name)) unsetenv(name.c_str());
    }
    for (const auto& [name, value] : after.environment.values) {
        if (value != before.environment.get(name)) setenv(name.c_str(), value.c_str(), 1);
    }
}

}  // namespace
}  // namespace weft::launcher

void weft_prepare_launcher(int count, char** arguments, const char* library, const char* notes) {
    using namespace weft::launcher;
    try {
        const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
        const Launch before{{arguments, arguments + count}, Environment::current()};
        Launch after = before;
        forward_to_ranks(after, {kind_of_this_launcher(), program.parent_path().parent_path(), library, notes});
        apply(before, after, arguments);
    } catch (const std::exception&) {
        return;  // the job runs as it was given, and the summary tells of ranks that are missing
    }
}
