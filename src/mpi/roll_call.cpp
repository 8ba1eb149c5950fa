#include "roll_call.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <set>
#include <thread>
#include <utility>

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

class Roll {
public:
    explicit Roll(const fs::path& trace)
        : folder_{trace / ".weft" / "roll"}, verdict_{trace / ".weft" / "roll-verdict"} {}

    // The name of the file is the rank's, and the extension its clock's.
    bool sign(int rank, std::uint64_t clock_name) {
        std::error_code ignored;
        fs::create_directory(folder_, ignored);
        own_ = folder_ / (std::to_string(rank) + "." + std::to_string(clock_name));
        const int file = open(own_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        return file >= 0 && close(file) == 0;
    }
    void leave() const { unlink(own_.c_str()); }

    Attendance count() const {
        Attendance found;
        std::error_code error;
        for (fs::directory_iterator file{folder_, error}; !error && file != end(file); file.increment(error)) {
            ++found.ranks;
            found.clocks.insert(file->path().extension());
        }
        return found;
    }

    // Changes whenever a rank signs.
    fs::file_time_type last_change() const {
        std::error_code ignored;
        return fs::last_write_time(folder_, ignored);
    }

    // A symbolic link comes into being whole, and only once.
    bool propose(const char* verdict) const { return symlink(verdict, verdict_.c_str()) == 0; }

    std::optional<std::string> verdict() const {
        // Opening the folder makes an NFS client forget that the link was not there.
        const int folder = open(verdict_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder >= 0) close(folder);
        std::error_code error;
        const fs::path target = fs::read_symlink(verdict_, error);
        return error ? std::nullopt : std::optional{target.string()};
    }

private:
    fs::path folder_, verdict_, own_;
};

// Pauses grow with the wait, so that a large job does not flood the file system.
void pause_since(Clock::time_point start) {
    std::this_thread::sleep_for(std::clamp<Clock::duration>((Clock::now() - start) / 8, 200us, 1s));
}

std::string preside(const Roll& roll, int rank_count) {
    const Clock::time_point start = Clock::now();
    Clock::time_point last_arrival = start;
    for (int known = 0; !roll.verdict(); pause_since(start)) {
        const Attendance present = roll.count();
        if (present.ranks == rank_count) {
            roll.propose(present.clocks.size() > 1 ? measure : skip);
            break;
        }
        if (std::exchange(known, present.ranks) != present.ranks) last_arrival = Clock::now();
        if (Clock::now() - last_arrival < patience) continue;
        if (!roll.propose(skip)) break;
        return "only " + std::to_string(known) + " of " + std::to_string(rank_count) + " ranks write to this trace";
    }
    return "";
}

std::string attend(const Roll& roll, int rank_count) {
    // Rank 0 needs time to list a large folder.
    const Clock::duration limit = patience + 2s + rank_count * 1ms;
    const Clock::time_point start = Clock::now();
    Clock::time_point last_arrival = start;
    for (fs::file_time_type known = roll.last_change(); !roll.verdict(); pause_since(start)) {
        if (Clock::now() - last_arrival < limit) continue;
        if (const auto change = roll.last_change(); std::exchange(known, change) != change) {
            last_arrival = Clock::now() - limit + patience;
            continue;
        }
        return roll.propose(skip) ? "rank 0 does not write to this trace" : "";
    }
    return "";
}

}  // namespace

RollCall call_roll(const weft_rank& self, int rank, int rank_count) {
    Roll roll{weft_folder(self.trace)};
    RollCall result;
    if (!self.job_is_named) {
        // Two jobs that start at once could each fill a part of the roll.
        if (roll.propose(skip)) result.complaint = "the launcher does not name the job";
    } else if (!roll.sign(rank, self.clock_name)) {
        if (roll.propose(skip)) result.complaint = "a rank cannot create a file in the trace's folder";
    } else {
        result.complaint = rank == 0 ? preside(roll, rank_count) : attend(roll, rank_count);
        result.measures_clocks = roll.verdict() == measure;
    }
    roll.leave();
    return result;
}

}  // namespace weft::mpi
