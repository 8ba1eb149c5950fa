#include "polls.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <ctime>
#include <utility>

namespace weft::mpi {
namespace {

// Timing one poll in so long costs about a hundredth of the time.
constexpr float sample_period_ns = 4000;
// A short run needs no second sample.
constexpr float first_stride = 32, longest_stride = 256;

// A loop that spends this share of its time in MPI is a tight one.
constexpr float tight_share = 1.0F / 3;
// No part is cut off that is shorter than the first. A tight loop goes on over a pause of up to the second, if it has
// lasted much longer than that.
constexpr std::uint64_t shortest_part_ns = 100'000, longest_hiccup_ns = 2'000'000;

// Asking the scheduler takes system calls, which are worth it only for a loop or a gap of this length.
constexpr std::uint64_t watched_loop_ns = 20'000, long_gap_ns = 50'000;

// The conversions of signed numbers are single instructions.
float real(std::uint64_t value) { return static_cast<float>(static_cast<std::int64_t>(value)); }
std::uint64_t whole(float value) { return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)); }

// The processor would otherwise run much of a short poll while it reads the cycle counter.
std::uint64_t read_exactly(const weft_clock& clock) {
#ifdef __x86_64__
    __builtin_ia32_lfence();
#endif
    const std::uint64_t now_ns = weft_clock_now(&clock);
#ifdef __x86_64__
    __builtin_ia32_lfence();
#endif
    return now_ns;
}

float cost_ns(auto read_clock) {
    constexpr int batches = 8, readings = 16;
    std::uint64_t least_ns = UINT64_MAX;
    for (int batch = 0; batch < batches; ++batch) {
        const std::uint64_t first = read_clock();
        std::uint64_t last = first;
        for (int i = 0; i < readings; ++i) last = std::max(last, read_clock());
        least_ns = std::min(least_ns, last - first);
    }
    return real(least_ns) / readings;
}

bool is_tight(const Polls& polls) { return polls.share() >= tight_share; }

bool differ(const Polls& one, const Polls& other) {
    const float low = std::min(one.share(), other.share()), high = std::max(one.share(), other.share());
    return low < tight_share && high >= tight_share && high > 2 * low;
}

}  // namespace

float Polls::share() const { return real(inside_ns) / real(pause_ns + length_ns() + 1); }

void Polls::append(const Polls& later) {
    if (later.count == 0) return;
    if (count == 0) {
        *this = later;
        return;
    }
    count += later.count;
    end_ns = later.end_ns;
    inside_ns += later.inside_ns;
    asleep_ns += later.asleep_ns;
}

// Most runs are short, and get only the first sample. So that is the cheap kind.
std::uint64_t PollRun::read(const weft_clock& clock) const {
    return settled_.count == 0 ? weft_clock_now(&clock) : read_exactly(clock);
}

void PollRun::calibrate(const weft_clock& clock) {
    reading_ns = cost_ns([&] { return weft_clock_now(&clock); });
    exact_reading_ns = cost_ns([&] { return read_exactly(clock); });
}

void PollRun::open(std::uint64_t now_ns) {
    is_open_ = true;
    skips_left_ = skips_ = 0;
    last_timed_ns_ = now_ns;
    settled_.count = changed_.count = usage_.at_ns = after_gap_.at_ns = unknown_gap_ns_ = 0;
}

Polls PollRun::add(std::uint64_t begin_ns, std::uint64_t end_ns) {
    // A thread that has moved to another processor may find the clock a little behind.
    begin_ns = std::max(begin_ns, last_timed_ns_);
    end_ns = std::max(end_ns, begin_ns);
    const std::uint64_t before_ns = std::exchange(last_timed_ns_, end_ns), elapsed_ns = end_ns - before_ns;
    const bool is_first = settled_.count == 0;
    const float clock_cost_ns = is_first ? reading_ns : exact_reading_ns;

    // A poll that was interrupted says little about those that were skipped.
    const float sample_ns = std::max(real(end_ns - begin_ns) - clock_cost_ns, 0.0F);
    poll_ns_ = is_first ? sample_ns : poll_ns_ + (std::min(sample_ns, 4 * poll_ns_ + 100) - poll_ns_) / 4;

    Polls latest{.count = skips_ + 1U, .begin_ns = skips_ == 0 ? begin_ns : before_ns, .end_ns = end_ns};
    latest.pause_ns = latest.begin_ns - before_ns;
    latest.inside_ns = std::min(whole(sample_ns + real(skips_) * poll_ns_), latest.length_ns());

    if (elapsed_ns >= long_gap_ns && usage_.at_ns != 0 && was_preempted(elapsed_ns - latest.inside_ns, end_ns)) {
        latest = {latest.count, before_ns, end_ns, std::max(latest.inside_ns, inside_at_usual_share(elapsed_ns))};
    } else {
        pace_ns_ = std::max((real(elapsed_ns) - 2 * clock_cost_ns) / real(latest.count), 1.0F);
        // Polls that are far apart need no watching, but after a gap among quick ones there may be more.
        if (elapsed_ns >= long_gap_ns) usage_ = skips_ == 0 ? Usage{} : usage_at(end_ns);
    }

    if (skips_ == 0 && elapsed_ns >= long_gap_ns) latest.asleep_ns = time_asleep(latest.pause_ns, end_ns);
    const float most = is_first ? first_stride : std::min(2 * real(latest.count), longest_stride);
    skips_left_ = skips_ = static_cast<std::uint16_t>(std::clamp(sample_period_ns / pace_ns_, 1.0F, most) - 1);

    if (is_first) {
        settled_ = latest;
        return {};
    }
    const Polls complete = sort_in(latest);
    const Polls& current = changed_.count != 0 ? changed_ : settled_;
    if (usage_.at_ns == 0 && current.length_ns() >= watched_loop_ns && is_tight(current)) usage_ = usage_at(end_ns);
    return complete;
}

Polls PollRun::sort_in(const Polls& latest) {
    changed_.append(latest);
    if (differ(settled_, changed_)) {
        const std::uint64_t tolerated_ns =
            is_tight(settled_) ? std::clamp(settled_.length_ns() / 16, shortest_part_ns, longest_hiccup_ns)
                               : shortest_part_ns;
        if (changed_.end_ns - settled_.end_ns < tolerated_ns) return {};
        if (settled_.length_ns() >= shortest_part_ns) return std::exchange(settled_, std::exchange(changed_, {}));
        settled_.pause_ns = 0;
    }
    settled_.append(std::exchange(changed_, {}));
    return {};
}

std::array<Polls, 2> PollRun::close(std::uint64_t now_ns) {
    const std::uint64_t skipped = skips_ - std::exchange(skips_left_, 0);
    is_open_ = false;
    skips_ = 0;
    if (settled_.count == 0) return {};

    // Those since the last timed one are taken to have kept its pace.
    const std::uint64_t elapsed_ns = std::max(now_ns, last_timed_ns_) - last_timed_ns_;
    std::uint64_t length_ns = std::min(whole(real(skipped) * pace_ns_), elapsed_ns);
    std::uint64_t inside_ns = std::min(whole(real(skipped) * poll_ns_), length_ns);
    if (elapsed_ns - length_ns >= long_gap_ns && usage_.at_ns != 0 && was_preempted(elapsed_ns - length_ns, now_ns)) {
        length_ns = elapsed_ns;
        inside_ns = inside_at_usual_share(length_ns);
    }
    Polls& last = changed_.count != 0 ? changed_ : settled_;
    last.count += skipped;
    last.end_ns += length_ns;
    last.inside_ns += inside_ns;
    if (skipped == 0 && elapsed_ns >= long_gap_ns && after_gap_.at_ns != 0)
        last.asleep_ns += time_asleep(elapsed_ns, now_ns);

    if (changed_.count != 0 && changed_.end_ns - settled_.end_ns >= shortest_part_ns) return {settled_, changed_};
    settled_.append(changed_);
    return {settled_, {}};
}

PollRun::Usage PollRun::usage_at(std::uint64_t now_ns) {
    // The times in `usage` may be a tick old.
    rusage usage{};
    timespec cpu{};
    if (getrusage(RUSAGE_THREAD, &usage) != 0 || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu) != 0) return {};
    return {now_ns, static_cast<std::uint64_t>(cpu.tv_sec * 1'000'000'000 + cpu.tv_nsec), usage.ru_nvcsw};
}

// A loop that backs off between its polls does no work there, though it takes as long.
[[gnu::noinline]] std::uint64_t PollRun::time_asleep(std::uint64_t gap_ns, std::uint64_t now_ns) {
    const Usage before = std::exchange(after_gap_, usage_at(now_ns));
    if (before.at_ns == 0) {
        unknown_gap_ns_ = gap_ns;
        return 0;
    }
    const std::uint64_t all_ns = gap_ns + std::exchange(unknown_gap_ns_, 0);
    if (after_gap_.sleeps == before.sleeps) return 0;
    const float busy_share = real(after_gap_.cpu_ns - before.cpu_ns) / real(now_ns - before.at_ns + 1);
    return whole(real(all_ns) * std::max(1 - busy_share, 0.0F));
}

// With more ranks than cores, a tight loop has gaps that look like work. But in those the thread has neither run nor
// gone to sleep.
[[gnu::noinline]] bool PollRun::was_preempted(std::uint64_t gap_ns, std::uint64_t now_ns) {
    const Usage before = std::exchange(usage_, usage_at(now_ns));
    if (usage_.at_ns == 0 || usage_.sleeps != before.sleeps) return false;
    const std::uint64_t elapsed_ns = now_ns - before.at_ns;
    const std::uint64_t absent_ns = elapsed_ns - std::min(usage_.cpu_ns - before.cpu_ns, elapsed_ns);
    // Switching takes time too, and leaves the caches cold.
    return gap_ns < absent_ns + absent_ns / 8 + long_gap_ns;
}

std::uint64_t PollRun::inside_at_usual_share(std::uint64_t length_ns) const {
    return std::min(whole(real(length_ns) * std::min(poll_ns_ / pace_ns_, 1.0F)), length_ns);
}

}  // namespace weft::mpi
