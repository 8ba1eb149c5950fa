#include "roll_call.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

namespace weft::mpi {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// How long nobody new may turn up before the rest are taken to be untraced.
constexpr auto patience = 5s;

constexpr const char* measure = "measure";
constexpr const char* skip = "skip";

struct Attendance {
    int ranks = 0;
    std::set<std::string> clocks;
};

bool create_file(const fs::path& path) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    return file >= 0 && close(file) == 0;
}

// An NFS client remembers for up to a minute that a name was not there. A mkdir() always asks the server.
void ensure_folder(const fs::path& path) { mkdir(path.c_str(), 0777); }

// Of as many files as can be listed.
std::vector<fs::path> names_in(const fs::path& folder) {
    std::vector<fs::path> names;
    std::error_code error;
    for (fs::directory_iterator file{folder, error}; !error && file != end(file); file.increment(error))
        names.push_back(file->path().filename());
    return names;
}

class Roll {
public:
    Roll(const fs::path& trace, int rank, std::uint64_t clock_name)
        : folder_{trace / ".weft" / "roll"},
          present_{folder_ / "present"},
          verdict_{folder_ / "verdict"},
          own_name_{std::to_string(rank) + "." + std::to_string(clock_name)} {
        ensure_folder(folder_);
    }

    bool sign() const {
        ensure_folder(present_);
        return create_file(present_ / own_name_);
    }
    void leave() const { unlink((present_ / own_name_).c_str()); }

    // An NFS client keeps a listing until the folder's time changes, which it need not for a file that comes within the
    // same tick of the server's clock. So the one who counts signs anew, which makes its client drop the listing.
    Attendance count() const {
        leave();
        sign();
        Attendance found;
        for (const fs::path& name : names_in(present_)) {
            ++found.ranks;
            found.clocks.insert(name.extension());
        }
        return found;
    }

    // Changes whenever a rank signs, and while rank 0 counts. Opening the folder makes an NFS client ask for it anew.
    fs::file_time_type last_change() const {
        close(open(present_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        std::error_code ignored;
        return fs::last_write_time(present_, ignored);
    }

    // The verdict is the name of the one file in its folder. A folder can be renamed onto an empty one but onto no
    // other, so only one proposal succeeds, and it comes whole.
    bool propose(const char* verdict) const {
        const fs::path proposal = folder_ / ("proposal-" + own_name_);
        ensure_folder(proposal);
        if (create_file(proposal / verdict) && rename(proposal.c_str(), verdict_.c_str()) == 0) return true;
        // After another error, the server may have done the renaming all the same.
        if (errno == ENOTEMPTY || errno == EEXIST) unlink((proposal / verdict).c_str());
        rmdir(proposal.c_str());
        return false;
    }

    std::optional<std::string> verdict() const {
        ensure_folder(verdict_);
        const std::vector<fs::path> names = names_in(verdict_);
        return names.empty() ? std::nullopt : std::optional{names[0].string()};
    }

private:
    fs::path folder_, present_, verdict_;
    std::string own_name_;  // the rank, with its clock as the extension
};

// Pauses grow with the wait, so that a large job does not flood the file system.
void pause_since(Clock::time_point start) {
    std::this_thread::sleep_for(std::clamp<Clock::duration>((Clock::now() - start) / 8, 200us, 1s));
}

// What a rank would have the verdict be, once it has stopped waiting for one.
struct Proposal {
    const char* verdict = skip;
    std::string complaint;
};

// None if another rank has given the verdict meanwhile.
std::optional<Proposal> preside(const Roll& roll, int rank_count) {
    const Clock::time_point start = Clock::now();
    Clock::time_point last_arrival = start;
    for (int known = 0; !roll.verdict(); pause_since(start)) {
        const Attendance present = roll.count();
        if (present.ranks == rank_count) return Proposal{present.clocks.size() > 1 ? measure : skip};
        if (std::exchange(known, present.ranks) != present.ranks) last_arrival = Clock::now();
        if (Clock::now() - last_arrival < patience) continue;
        return Proposal{
            skip, "only " + std::to_string(known) + " of " + std::to_string(rank_count) + " ranks write to this trace"};
    }
    return std::nullopt;
}

std::optional<Proposal> attend(const Roll& roll, int rank_count) {
    // Rank 0 needs time to list a large folder.
    const Clock::duration limit = patience + 2s + rank_count * 1ms;
    const Clock::time_point start = Clock::now();
    Clock::time_point last_arrival = start;
    for (fs::file_time_type known = roll.last_change(); !roll.verdict(); pause_since(start)) {
        if (Clock::now() - last_arrival < limit) continue;
        const fs::file_time_type change = roll.last_change();
        if (std::exchange(known, change) == change) return Proposal{skip, "rank 0 does not write to this trace"};
        last_arrival = Clock::now() - limit + patience;
    }
    return std::nullopt;
}

}  // namespace

RollCall call_roll(const std::string& trace_folder, const weft_rank& self, int rank, int rank_count) {
    const Roll roll{trace_folder, rank, self.clock_name};
    // Two jobs that start at once could each fill a part of the roll. Without this rank it is never complete, so the
    // verdict can only be to skip.
    if (!self.job_is_named || !roll.sign()) {
        const char* cause = self.job_is_named ? "a rank cannot create a file in the trace's folder"
                                              : "the launcher does not name the job";
        return {.complaint = !roll.verdict() && roll.propose(skip) ? cause : ""};
    }

    const std::optional<Proposal> own = rank == 0 ? preside(roll, rank_count) : attend(roll, rank_count);
    roll.leave();
    // To leave without the verdict could strand the others in a measurement, so a failure gets time to pass.
    for (const Clock::time_point start = Clock::now(); Clock::now() - start < 2 * patience; pause_since(start)) {
        if (own && roll.propose(own->verdict)) return {own->verdict == measure, own->complaint};
        if (const std::optional<std::string> verdict = roll.verdict()) return {verdict == measure, ""};
    }
    return {.complaint = rank == 0 ? "the ranks cannot agree through the trace's folder" : ""};
}

}  // namespace weft::mpi
