#include "launcher/record.hpp"

#include <fmt/core.h>
#include <notes.h>
#include <unistd.h>

#include <algorithm>

#include "launcher/child.hpp"
#include "launcher/diagnosis.hpp"
#include "launcher/environment.hpp"
#include "launcher/summary.hpp"
#include "reader/problem_log.hpp"
#include "reader/selection_text.hpp"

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
    if (std::ranges::any_of(command, is_mpirun) || std::ranges::any_of(command, is_srun)) return;
    throw std::invalid_argument{
        fmt::format("`weft record` goes before the launcher, as in `weft record --output run -- mpirun -n {} ./app`",
                    place->count)};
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
    fs::path notes() const { return path_ / WEFT_NOTES_FOLDER; }

private:
    fs::path path_;
    bool is_new_ = false;
};

}  // namespace

int record(const Recording& recording) {
    const fs::path library = find_library();
    refuse_to_be_a_rank(recording.command);
    const Claim folder{recording.folder};
    Launch launch{recording.command, Environment::current()};
    if (recording.records_all_polls) launch.environment.values["WEFT_MPI_POLLS"] = "all";
    prepare(launch, library, folder.path(), folder.notes());

    const Ending ending = run_child(launch);
    if (ending.start_error != 0) {
        tell({fmt::format("cannot run `{}`: {}", recording.command[0],
                          std::generic_category().message(ending.start_error))});
        return ending.status;
    }
    // Nothing from here on may cost the user the program's status.
    try {
        tell(fs::exists(folder.path() / "metadata")
                 ? summarize(recording.folder)
                 : explain_missing_trace(recording.command, ending.status, folder.notes(), library));
    } catch (const std::exception& error) {
        tell({error.what()});
    }
    return ending.status;
}

}  // namespace weft::launcher
