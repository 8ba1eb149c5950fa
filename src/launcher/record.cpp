#include "launcher/record.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <installation.hpp>

#include <algorithm>
#include <future>
#include <random>

#include "analysis/code/keep_symbols.hpp"
#include "launcher/child.hpp"
#include "launcher/diagnosis.hpp"
#include "launcher/environment.hpp"
#include "launcher/summary.hpp"
#include "reader/problem_log.hpp"
#include "reader/select/selection_text.hpp"

namespace weft::launcher {
namespace {

namespace fs = std::filesystem;

void tell(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) reader::tell(line);
}

fs::path find_library() {
    const fs::path programs = fs::canonical("/proc/self/exe").parent_path();
    for (const char* libraries : {WEFT_PROGRAM_TO_LIBRARIES, "../lib"}) {
        fs::path library = (programs / libraries / WEFT_MPI_LIBRARY).lexically_normal();
        if (fs::exists(library)) return library;
    }
    throw std::runtime_error{fmt::format("{}: is missing, and `weft record` needs it; install Weft again",
                                         (programs / WEFT_PROGRAM_TO_LIBRARIES / WEFT_MPI_LIBRARY).string())};
}

// After a launcher, one rank would get the folder, and wait in MPI_Init for those that were refused it. The shell of
// `srun --pty` also counts as one task of several, but has a terminal.
void refuse_to_be_a_rank(const std::vector<std::string>& command) {
    const std::optional<TracePart> place = reader::part_from_launcher();
    if (!place || place->count == 1 || isatty(STDIN_FILENO) != 0) return;
    if (std::ranges::any_of(command, mpi::is_launcher)) return;
    throw std::invalid_argument{
        fmt::format("`weft record` goes before the launcher, as in `weft record --output run -- mpirun -n {} ./app`",
                    place->count)};
}

void preload(Environment& environment, const fs::path& library) {
    environment.append("ASAN_OPTIONS", ":", std::string{mpi::asan_option});
    if (library.string().find_first_of(":;") != std::string::npos) {
        throw std::runtime_error{library.string() +
                                 ": the loader cannot preload from a path with : or ; in it; install Weft elsewhere"};
    }
    if (library.string().find(' ') == std::string::npos) return environment.append("LD_PRELOAD", ":", library);
    // A space would end the path in LD_PRELOAD.
    environment.append("LD_PRELOAD", ":", library.filename());
    environment.append("LD_LIBRARY_PATH", ":", library.parent_path());
}

// A launcher is told to pass this on as it starts: see forwarding.hpp.
Environment environment_for(const Recording& recording, const fs::path& library, const fs::path& folder) {
    Environment environment = Environment::current();
    if (recording.records_all_polls) environment.values["WEFT_MPI_POLLS"] = "all";
    if (!recording.sample_rate.empty()) environment.values[mpi::sample_rate_variable] = recording.sample_rate;
    // Beside an MPI job, a script's other commands are of no interest.
    if (!names_launcher(recording.command)) environment.values.try_emplace(mpi::processes_variable, "all");
    // The writer trims the variable, and a folder's name may end in a space.
    environment.values["WEFT_FOLDER"] = folder.string().ends_with(' ') ? folder / "" : folder;
    // So that processes which the launcher does not start are of the same run as the ranks.
    std::random_device random;
    environment.values["WEFT_RUN"] = fmt::format("record-{:08x}{:08x}", random(), random());
    preload(environment, library);
    return environment;
}

// The trace's folder, which is this run's alone. If no trace comes of the run, it is left as it was found.
class Claim {
public:
    explicit Claim(const fs::path& folder) {
        std::error_code error;
        is_new_ = fs::create_directories(folder, error);
        if (!error) path_ = fs::canonical(folder, error);
        // Of two commands that start at once, only one makes the hidden folder.
        const bool is_free = !error && fs::is_empty(path_, error) && fs::create_directory(path_ / ".weft", error);
        if (is_free) fs::create_directory(notes(), error);
        if (error) throw std::system_error{error, folder.string() + ": cannot use this as a trace's folder"};
        if (!is_free) throw std::runtime_error{folder.string() + ": is not empty; choose another folder, or remove it"};
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() {
        std::error_code ignored;
        fs::remove_all(notes(), ignored);
        // These two go only if they are empty.
        fs::remove(path_ / ".weft", ignored);
        if (is_new_) fs::remove(path_, ignored);
    }

    const fs::path& path() const { return path_; }
    fs::path notes() const { return path_ / mpi::notes_folder; }

private:
    fs::path path_;
    bool is_new_ = false;
};

}  // namespace

int record(const Recording& recording) {
    const fs::path library = find_library();
    if (!recording.sample_rate.empty() && !mpi::parse_sample_rate(recording.sample_rate)) {
        throw std::invalid_argument{
            fmt::format("--sample-rate takes `off`, or samples a second from 0 to {}, and not `{}`",
                        mpi::highest_sample_rate, recording.sample_rate)};
    }
    refuse_to_be_a_rank(recording.command);
    const Claim folder{recording.folder};
    std::future<analysis::CodeFiles> libraries;
    const Ending ending = run_child({recording.command, environment_for(recording, library, folder.path())}, [&] {
        libraries = std::async(std::launch::async | std::launch::deferred, analysis::open_usual_libraries);
    });
    if (ending.start_error != 0) {
        tell({fmt::format("cannot run `{}`: {}", recording.command[0],
                          std::generic_category().message(ending.start_error))});
        return ending.status;
    }
    // Nothing from here on may cost the user the program's status.
    try {
        const Diagnosis diagnosis{recording.command, folder.notes(), library};
        const fs::path keeper = library.parent_path() / mpi::modules_folder / "weft-keeper";
        tell(fs::exists(folder.path() / "metadata") ? summarize(recording.folder, diagnosis, keeper, libraries.get())
                                                    : diagnosis.of_missing_trace(ending.status));
    } catch (const std::exception& error) {
        tell({error.what()});
    }
    return ending.status;
}

}  // namespace weft::launcher
