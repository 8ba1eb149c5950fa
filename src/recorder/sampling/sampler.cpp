#include "sampler.hpp"

#include <dlfcn.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <weft/writer.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "../installation.hpp"
#include "system/posix.hpp"

namespace weft::recorder {

WEFT_EVENT(sample, "stack:sample", WEFT_FIELD(uint64, cpu_ns), WEFT_FIELD(uint32, caller), WEFT_FIELD(hex64, address),
           WEFT_FIELD(uint32, offset))
WEFT_EVENT(sample_in_call, "stack:sample", WEFT_FIELD(uint64, cpu_ns))

namespace {

constexpr std::uint64_t ns_in_second = 1'000'000'000;

constinit std::atomic<std::uint64_t> sample_period_ns = 0;  // 0 while nothing is sampled
constinit std::uint64_t tick_ns = 0;
constinit std::vector<pid_t> earlier_threads;

// Before, the signal was sent from the timer's interrupt, and could cut a poll() short that had just begun.
bool kernel_defers_timers() {
#if defined(__x86_64__)
    constexpr std::pair first{5, 9};
#else
    constexpr std::pair first{5, 16};
#endif
    utsname system{};
    char* rest = nullptr;
    uname(&system);
    const auto major = static_cast<int>(std::strtol(system.release, &rest, 10));
    return std::pair{major, *rest == '.' ? static_cast<int>(std::strtol(rest + 1, nullptr, 10)) : 0} >= first;
}

unsigned choose_rate() {
    const char* text = secure_getenv(mpi::sample_rate_variable);
    if (text != nullptr && *text != '\0') {
        if (const std::optional<unsigned> rate = mpi::parse_sample_rate(text)) return *rate;
        session.front.report("WEFT_SAMPLE_RATE is ignored; expected off, or samples a second from 0 to 10000");
    }
    if (kernel_defers_timers()) return mpi::usual_sample_rate;
    session.front.report(
        "no stacks are sampled, since on a kernel this old that may interrupt a call; --sample-rate 250 takes the "
        "risk");
    return 0;
}

// A thread's first sample stands for one tick, which is right on average even for threads that run for less. On a
// busy machine a thread can be off its CPU at many ticks in a row, and then it stands for more.
void on_timer(const ucontext_t& context) {
    const std::uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), before_ns = std::exchange(thread.cpu_ns, cpu_ns);
    if (session.trace == nullptr || session.is_paused) return;
    const std::uint64_t sampled_ns = thread.has_timer ? cpu_ns - thread.timer_start_cpu_ns : 0;
    const std::uint64_t own_ns = before_ns != 0 ? cpu_ns - before_ns : std::max(tick_ns, sampled_ns);
    Unwinder stack{context};
    // A stack for signals is often no larger than the program's own handler needs.
    const bool is_on_signal_stack =
        stack.stack_pointer() - reinterpret_cast<Address>(context.uc_stack.ss_sp) < context.uc_stack.ss_size;
    if (is_on_signal_stack || thread.is_waiting || is_inside_call(stack.stack_pointer())) {
        thread.deferred_ns += own_ns;
        thread.next_look_ns = 0;
        return;
    }
    const Scoped busy{thread.is_busy, true};
    weft_stream* stream = recording_stream();
    if (stream == nullptr) return;
    const std::uint64_t ns = weft_clock_now(&stream->clock);
    look_around_if_due(stream, ns);
    record_deferred_samples(stream, ns);
    thread.deferred_ns = own_ns;
    record_deferred_samples(stream, ns, locate(stack, stream));
}

// The kernel looks at the timer once in a tick, so that bounds the rate.
std::optional<timer_t> start_timer(pid_t thread_id) {
    // The kernel's number for the clock of a thread's CPU time, as pthread_getcpuclockid() makes it.
    const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(thread_id) << 3 | 6);
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = sampling_signal;
    event._sigev_un._tid = thread_id;
    timer_t timer{};
    if (timer_create(clock, &event, &timer) != 0) return std::nullopt;
    const std::uint64_t ns = sample_period_ns;
    // One that has expired by the time that it is set would be sent at once, also to a thread that sleeps.
    constexpr long first_ns = 20'000;
    const itimerspec times{{static_cast<time_t>(ns / ns_in_second), static_cast<long>(ns % ns_in_second)},
                           {0, first_ns}};
    timer_settime(timer, 0, &times, nullptr);
    return timer;
}

}  // namespace

void note_earlier_threads() {
    if (!earlier_threads.empty()) return;
    const int saved_errno = errno;
    std::error_code ignored;
    for (const auto& task : std::filesystem::directory_iterator{"/proc/self/task", ignored})
        earlier_threads.push_back(static_cast<pid_t>(std::strtol(task.path().filename().c_str(), nullptr, 10)));
    errno = saved_errno;
}

void start_sampling(bool takes_earlier) {
    const unsigned rate = WEFT_ENABLED(sample) ? choose_rate() : 0;
    if (rate == 0) return;
    if (!Unwinder::is_possible())
        return session.front.report("no stacks are recorded: that takes glibc 2.35, on x86-64 or 64-bit Arm");
    // Its runtime must see every signal first.
    if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr)
        return session.front.report("no stacks are sampled in a program that is built with ThreadSanitizer");
    dlerror();
    timespec tick{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = static_cast<std::uint64_t>(tick.tv_nsec);
    if (!take_signal(on_timer)) return session.front.report("no stacks are sampled, since the system refuses a signal");
    sample_period_ns = ns_in_second / rate;
    start_sampling_thread();
    if (!thread.has_timer) session.front.report("no stacks are sampled, since the system refuses a timer");
    // The timers of these stay until the process ends.
    note_earlier_threads();
    for (const pid_t id : std::exchange(earlier_threads, {})) {
        if (takes_earlier && id != gettid()) start_timer(id);
    }
}

void start_sampling_thread() {
    if (sample_period_ns == 0 || thread.has_timer) return;
    const int saved_errno = errno;
    watch_thread_end();
    thread.timer_start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (const std::optional<timer_t> timer = start_timer(gettid())) {
        thread.timer = *timer;
        thread.has_timer = true;
    }
    errno = saved_errno;
}

// The kernel looks at the timer only in a tick, and a thread that often leaves its core can miss many in a row.
void record_missed_samples() {
    if (!thread.has_timer) return;
    const std::uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const std::uint64_t due_ns = std::max(thread.cpu_ns, thread.timer_start_cpu_ns) + sample_period_ns + tick_ns;
    weft_stream* stream = cpu_ns > due_ns ? recording_stream() : nullptr;
    if (stream == nullptr) return;
    const std::uint64_t before_ns = std::max(std::exchange(thread.cpu_ns, cpu_ns), thread.timer_start_cpu_ns);
    WEFT_RECORD(sample, stream, cpu_ns - before_ns, 0, 0, 0);
}

void stop_sampling_thread() {
    if (std::exchange(thread.has_timer, false)) timer_delete(thread.timer);
}

void record_deferred_samples(weft_stream* stream, std::uint64_t ns, const std::optional<Location>& location) {
    const std::uint64_t cpu_ns = __atomic_exchange_n(&thread.deferred_ns, 0, __ATOMIC_RELAXED);
    if (cpu_ns == 0) return;
    if (location) {
        WEFT_RECORD_AT(sample, time_in(stream, ns), stream, cpu_ns, location->caller, location->address,
                       location->offset);
    } else {
        WEFT_RECORD_AT(sample_in_call, time_in(stream, ns), stream, cpu_ns);
    }
}

}  // namespace weft::recorder
