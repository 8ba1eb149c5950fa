#include "session.hpp"

#include <pthread.h>
#include <unistd.h>
#include <weft/rank.h>
#include <weft/regions.h>

#include <cerrno>
#include <utility>

#include "context.hpp"
#include "io/files.hpp"
#include "openmp/tool.hpp"
#include "sampling/sampler.hpp"
#include "stacks/paths.hpp"
#include "stacks/unwinder.hpp"

namespace weft::recorder {

constinit Session session;
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread thread;

WEFT_EVENT(enter_from, "region_enter", WEFT_STRING(name), WEFT_FIELD(uint32, caller))

namespace {

pthread_key_t end_key;

void end_thread(void* /*unused*/) {
    const Scoped busy{thread.is_busy, true};
    record_missed_samples();
    stop_sampling_thread();
    release_paths();
}

// The writer holds its locks across a fork(), without blocking the sampler's signal.
void watch_forks() {
    static constinit thread_local bool was_busy = false;
    constexpr auto prepare = [] { was_busy = std::exchange(thread.is_busy, true); };
    constexpr auto resume = [] { thread.is_busy = was_busy; };
    pthread_atfork(prepare, resume, [] {
        const int saved_errno = errno;
        session.process_id = getpid();
        ++session.generation;
        thread = {.entry = thread.entry, .is_busy = true, .paths = thread.paths};
        forget_files_of_parent();
        forget_context_of_parent();
        start_sampling_thread();
        thread.is_busy = was_busy;
        errno = saved_errno;
    });
}

void start_process() {
    const int saved_errno = errno;
    if (weft_trace* trace = weft_open(nullptr, nullptr, nullptr)) start(trace);
    look_around_now();
    errno = saved_errno;
}

void record_what_is_left() {
    const Scoped busy{thread.is_busy, true};
    weft_stream* stream = getpid() == session.process_id ? recording_stream() : nullptr;
    if (stream == nullptr) return;
    const std::uint64_t ns = weft_clock_now(&stream->clock);
    look_at_process(stream, ns);
    look_around(stream, ns);
    record_missed_samples();
}

// The writer has been loaded just now, and may have something to say as soon as the events are registered.
[[gnu::constructor(101)]] void before_events() { weft_adopt_standard_error(); }

// The C library writes out its buffers after this.
[[gnu::destructor]] void at_exit() {
    record_what_is_left();
    record_each_file_call_at_once();
}

}  // namespace

void start(weft_trace* trace) {
    const Scoped busy{thread.is_busy, true};
    const bool is_first = std::exchange(session.process_id, getpid()) == 0;
    if (is_first) {
        pthread_key_create(&end_key, end_thread);
        watch_forks();
        prepare_files();
    }
    ++session.generation;
    session.trace = trace;
    announce_process_later();
    // With a higher key, glibc allocates as a thread first sets it, which a signal handler must not.
    constexpr pthread_key_t keys_in_thread = 32;
    if (is_first) start_sampling(end_key < keys_in_thread);
}

void look_around_now() {
    const Scoped busy{thread.is_busy, true};
    if (weft_stream* stream = recording_stream()) look_around(stream, weft_clock_now(&stream->clock));
}

void stop() {
    record_what_is_left();
    session.trace = nullptr;
}

void watch_thread_end() { pthread_setspecific(end_key, &thread); }

void enter_region(weft_stream* stream, std::uint64_t ns, std::string_view name, std::uint32_t caller) {
    if (caller == 0) {
        WEFT_RECORD_AT(weft_region_enter, time_in(stream, ns), stream, name.data());
    } else {
        WEFT_RECORD_AT(enter_from, time_in(stream, ns), stream, name.data(), caller);
    }
}

void exit_region(weft_stream* stream, std::uint64_t ns, std::string_view name) {
    WEFT_RECORD_AT(weft_region_exit, time_in(stream, ns), stream, name.data());
}

bool is_inside_call(Address stack_pointer) {
    const weft_stream* recent = weft_recent_stream;
    if (thread.is_busy || weft_is_at_work() || (recent != nullptr && recent->busy)) return true;
    const auto entry = reinterpret_cast<Address>(thread.entry);
    if (entry < stack_pointer) return false;
    // Once its frame has been used again, it no longer points into that.
    constexpr Address largest_frame = 1 << 14;
    const std::optional<Address> frame_record = Memory{}.read(entry);
    return frame_record && *frame_record - entry + largest_frame < 2 * largest_frame;
}

}  // namespace weft::recorder

void weft_recorder_attach(const weft::recorder::Front& front, weft::recorder::Recorder& recorder) {
    using namespace weft::recorder;
    session.front = front;
    recorder = {start_process, start_sampling_thread, take_signal_back, begin_file_call,
                end_file_call, forget_descriptors,    start_openmp_tool};
}
