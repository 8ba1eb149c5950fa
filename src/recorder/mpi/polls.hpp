// Programs make millions of polls in a row, each of which takes less time than reading the clock twice. So those that
// follow one that has found nothing are not recorded. They are counted, some are timed, and the rest is estimated.
#pragma once

#include <weft/record.h>

#include <array>
#include <cstdint>

namespace weft::mpi {

// Consecutive polls that have found nothing.
struct Polls {
    std::uint64_t count = 0;
    std::uint64_t begin_ns = 0, end_ns = 0;
    std::uint64_t inside_ns = 0;
    std::uint64_t asleep_ns = 0;  // from the poll before them, and for the last of a run up to its end
    std::uint64_t pause_ns = 0;   // since the poll before them

    std::uint64_t length_ns() const { return end_ns - begin_ns; }
    // How much of the time was spent in MPI, from 0 to 1.
    float share() const;
    void append(const Polls& later);
};

// One thread's polls since its last recorded call. It cuts them into parts that are each either a tight loop or polls
// between pieces of work. A part whose count is 0 stands for none.
class PollRun {
public:
    // Reads the clock around a timed poll.
    std::uint64_t read(const weft_clock& clock) const;
    // Finds out what that costs. Call it before any run is opened.
    static void calibrate(const weft_clock& clock);

    bool is_open() const { return is_open_; }
    // After a recorded poll that has found nothing.
    void open(std::uint64_t now_ns);

    // Counts a poll that is beginning, unless it is due to be timed or no run is open.
    bool skips_next() {
        if (skips_left_ == 0) return false;
        --skips_left_;
        return true;
    }
    // The poll that was skipped last has found something, and is no part of the run.
    void take_back_skip() {
        if (skips_left_ < skips_) ++skips_left_;
    }

    // For a timed poll that has found nothing. Gives the part that is thereby complete.
    Polls add(std::uint64_t begin_ns, std::uint64_t end_ns);
    // Gives the remaining parts, of which none ends after `now_ns`.
    std::array<Polls, 2> close(std::uint64_t now_ns);
    // Makes the run end with the last poll that was timed, and gives that time.
    std::uint64_t forget_skipped() {
        skips_left_ = skips_;
        return last_timed_ns_;
    }

private:
    // What the scheduler has given the thread.
    struct Usage {
        std::uint64_t at_ns = 0;  // 0 if it has not been asked
        std::uint64_t cpu_ns = 0;
        long sleeps = 0;
    };

    static Usage usage_at(std::uint64_t now_ns);
    std::uint64_t time_asleep(std::uint64_t gap_ns, std::uint64_t now_ns);
    bool was_preempted(std::uint64_t gap_ns, std::uint64_t now_ns);
    std::uint64_t inside_at_usual_share(std::uint64_t length_ns) const;
    Polls sort_in(const Polls& latest);

    static inline float reading_ns = 0, exact_reading_ns = 0;

    std::uint16_t skips_left_ = 0, skips_ = 0;  // of the polls after the last timed one
    bool is_open_ = false;
    float poll_ns_ = 0;  // how long a poll takes of late
    float pace_ns_ = 0;  // from one poll to the next
    std::uint64_t last_timed_ns_ = 0;
    Polls settled_;
    Polls changed_;  // the latest, while they differ from the settled ones but may yet turn out to be jitter
    Usage usage_;
    Usage after_gap_;                   // the last long one between two polls that were both timed
    std::uint64_t unknown_gap_ns_ = 0;  // the first, which is taken to have been like the second
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local PollRun poll_run;

}  // namespace weft::mpi
