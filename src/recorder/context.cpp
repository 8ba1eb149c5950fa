#include "context.hpp"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <weft/rank.h>
#include <weft/writer.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <optional>
#include <utility>

#include "io/files.hpp"
#include "procfs.hpp"
#include "sampling/sampler.hpp"

namespace weft::recorder {

WEFT_EVENT(process_start, "process:start", WEFT_STRING(host), WEFT_STRING(command), WEFT_FIELD(int32, cpu),
           WEFT_FIELD(int32, cpu_count))
WEFT_EVENT(process_memory, "process:memory", WEFT_FIELD(uint64, resident_bytes))
WEFT_EVENT(thread_ready, "thread:ready", WEFT_FIELD(uint64, ready_ns))

namespace {

constexpr std::uint64_t process_period_ns = 100'000'000;
// A look takes about 5 µs. Only a thread that has had to wait for a core is looked at often enough to tell where: for
// a while after one wait, and more often still if it has lacked a core for a tenth of its time.
constexpr std::uint64_t usual_period_ns = 20'000'000, close_period_ns = 1'000'000, crowded_period_ns = 100'000;
constexpr std::uint64_t least_ready_ns = 100'000, least_crowded_ready_ns = 10'000;
constexpr std::uint8_t close_looks = 32;

constinit std::atomic<bool> is_announcement_due = false;
constinit std::atomic<std::uint64_t> next_process_look_ns = 0;

constinit KeptFile memory_file{"/proc/self/statm"};
constinit std::atomic<bool> is_reading_memory = false;
constinit KeptFile schedule_file{"/proc/thread-self/schedstat"};  // of the thread that watches its cores

std::optional<std::uint64_t> second_number_in(KeptFile& file) {
    std::array<char, 128> buffer;
    const std::string_view text = file.read(buffer);
    const std::size_t space = text.find(' ');
    std::uint64_t number = 0;
    if (space == text.npos || std::from_chars(text.begin() + space + 1, text.end(), number).ec != std::errc{})
        return std::nullopt;
    return number;
}

// One thread at a time gets here, and it may have little stack.
void announce_process(weft_stream* stream, std::uint64_t ns) {
    static constinit std::array<char, 4096> command{};
    static constinit utsname system{};
    const std::size_t size = read_start_of("/proc/self/cmdline", command).size();
    std::replace(command.begin(), command.begin() + (size != 0 ? size - 1 : 0), '\0', ' ');
    uname(&system);
    cpu_set_t allowed;
    const int cpu_count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : -1;
    weft_stream* lasting = weft_lasting_stream(stream->trace);
    if (weft_overwrites(stream->trace)) {
        WEFT_RECORD(process_start, lasting, system.nodename, command.data(), sched_getcpu(), cpu_count);
    } else {
        WEFT_RECORD_AT(process_start, time_in(stream, ns), stream, system.nodename, command.data(), sched_getcpu(),
                       cpu_count);
    }
}

std::uint64_t period_ns() {
    return thread.is_crowded ? crowded_period_ns : thread.close_looks > 0 ? close_period_ns : usual_period_ns;
}

void look_at_thread(weft_stream* stream, std::uint64_t ns) {
    if (!thread.watches_cores) {
        thread.last_look_ns = ns;
        return;
    }
    const std::uint64_t ready_ns = second_number_in(schedule_file).value_or(0);
    const std::uint64_t new_ns = ready_ns - std::min(ready_ns, std::exchange(thread.ready_ns, ready_ns));
    const std::uint64_t last_ns = std::exchange(thread.last_look_ns, ns);
    if (last_ns == 0) {
        thread.first_look_ns = ns;
        thread.first_ready_ns = ready_ns;
    }
    const std::uint64_t watched_ns = ns - thread.first_look_ns;
    thread.is_crowded = ready_ns > thread.first_ready_ns + watched_ns / 10;
    const bool has_waited = last_ns != 0 && new_ns >= (thread.is_crowded ? least_crowded_ready_ns : least_ready_ns);
    if (has_waited) WEFT_RECORD_AT(thread_ready, time_in(stream, ns), stream, new_ns);
    if (last_ns == 0 || (has_waited && new_ns > (ns - last_ns) / 50)) {
        thread.close_looks = close_looks;
    } else if (thread.close_looks > 0) {
        --thread.close_looks;
    }
}

}  // namespace

void announce_process_later() {
    is_announcement_due = true;
    next_process_look_ns = 0;
}

void forget_context_of_parent() {
    memory_file.close();
    schedule_file.close();
    is_reading_memory = false;
    announce_process_later();
}

void look_at_process(weft_stream* stream, std::uint64_t ns) {
    if (is_announcement_due.exchange(false)) announce_process(stream, ns);
    if (!is_reading_memory.exchange(true)) {
        if (const std::optional<std::uint64_t> pages = second_number_in(memory_file))
            WEFT_RECORD_AT(process_memory, time_in(stream, ns), stream, *pages * getauxval(AT_PAGESZ));
        is_reading_memory = false;
    }
    record_file_totals(stream, ns);
}

void look_around(weft_stream* stream, std::uint64_t ns) {
    const Scoped busy{thread.is_busy, true};
    const int saved_errno = errno;
    if (std::uint64_t due_ns = next_process_look_ns;
        ns >= due_ns && next_process_look_ns.compare_exchange_strong(due_ns, ns + process_period_ns))
        look_at_process(stream, ns);
    record_deferred_samples(stream, ns);
    if (ns >= thread.last_look_ns + period_ns()) look_at_thread(stream, ns);
    thread.next_look_ns = thread.last_look_ns + period_ns();
    errno = saved_errno;
}

}  // namespace weft::recorder
