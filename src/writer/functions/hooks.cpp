// The hooks of -finstrument-functions. They are a library of their own, so that a program can have other ones.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <weft/functions.h>
#include <weft/writer.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "writer/functions/choices.hpp"
#include "writer/functions/objects.hpp"
#include "writer/functions/tally.hpp"

// Trace Compass draws a flame chart from events with these names and fields.
WEFT_EVENT(function_entry, "func_entry", WEFT_FIELD(pointer, addr), WEFT_FIELD(int32, vtid))
WEFT_EVENT(function_exit, "func_exit", WEFT_FIELD(pointer, addr), WEFT_FIELD(int32, vtid))

namespace weft::functions {
namespace {

using Treatment = Function::Treatment;

// A count is recorded each time it has grown by an eighth, within these bounds. That takes few events and no clock, and
// leaves a killed process most of it.
constexpr std::uint64_t least_unrecorded_calls = 64, most_unrecorded_calls = 1 << 20;
// While a thread has other events, its counts also keep up with their time.
constexpr std::uint64_t counts_interval_ns = 100'000'000;

std::atomic<weft_trace*> target = nullptr;
std::atomic<std::uint64_t> session = 0;     // each call of weft_trace_functions() starts one
std::atomic<std::uint64_t> generation = 1;  // rises when what threads know of an address may no longer hold
pthread_key_t exit_key;
bool has_exit_key = false;

struct Thread {
    Tally* tally;
    std::uint64_t counts_due_ns;
    std::int32_t id;
    bool is_in_hook;  // the program's own clock or allocator may be instrumented too, and so may a signal handler
    bool is_exiting;  // the process is, and nothing will record this thread's counts later
};
__thread Thread this_thread __attribute__((tls_model("initial-exec")));

class InHook {
public:
    InHook() : was_in_hook_{std::exchange(this_thread.is_in_hook, true)} {
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    InHook(const InHook&) = delete;
    ~InHook() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        this_thread.is_in_hook = was_in_hook_;
    }

private:
    bool was_in_hook_;
};

std::int32_t ask_for_thread_id() { return static_cast<std::int32_t>(syscall(SYS_gettid)); }

// Null if there is no memory.
[[gnu::noinline]] Function* look_closer(std::uintptr_t address, weft_trace* trace) {
    const int saved_errno = errno;
    if (this_thread.id == 0) this_thread.id = ask_for_thread_id();
    if (this_thread.tally == nullptr) {
        this_thread.tally = Tally::take(this_thread.id);
        if (has_exit_key) pthread_setspecific(exit_key, this_thread.tally);
    }
    Tally* tally = this_thread.tally;
    Function* function = tally != nullptr ? tally->find(address) : nullptr;
    if (tally != nullptr && function == nullptr) function = tally->add(address);
    if (function != nullptr) {
        function->generation = generation;
        const Identity identity = identify(address, trace);
        if (function->session != session || function->object != identity.object) {
            function->session = session;
            function->object = identity.object;
            function->treatment = identity.is_included ? Treatment::traced : Treatment::excluded;
            function->counted_frames = function->traced_frames = function->round_calls = 0;
            function->recorded_count = function->count.load();
        }
        function->due_count = 0;
    }
    errno = saved_errno;
    return function;
}

[[gnu::noinline]] void record_due_count(Function& function, weft_trace* trace) {
    this_thread.tally->record_count(function, trace);
    const std::uint64_t count = function.count;
    if (!this_thread.is_exiting)
        function.due_count = count + std::clamp(count / 8, least_unrecorded_calls, most_unrecorded_calls);
}

template <bool is_entry>
[[gnu::noinline]] void record_frame(const void* address, Function* function, weft_trace* trace) {
    weft_stream* stream = weft_thread_stream(trace);
    const bool is_recorded = is_entry ? WEFT_RECORD(function_entry, stream, address, this_thread.id)
                                      : WEFT_RECORD(function_exit, stream, address, this_thread.id);
    if (!is_recorded || function == nullptr) return;
    const std::uint64_t ns = stream->cursor.time;
    is_entry ? function->note_entry(ns) : function->note_exit(ns);
    if (ns < this_thread.counts_due_ns) return;
    this_thread.counts_due_ns = ns + counts_interval_ns;
    this_thread.tally->record_counts(trace);
}

template <bool is_entry>
[[gnu::always_inline]] inline void pass_edge(const void* code) {
    weft_trace* trace = target.load(std::memory_order_acquire);
    if (trace == nullptr || this_thread.is_in_hook) return;
    // A function that is called while an event is being written is a part of the tracing.
    if (const weft_stream* recent = weft_recent_stream; recent != nullptr && recent->busy) return;
    const InHook in_hook;
    const auto address = reinterpret_cast<std::uintptr_t>(code);
    Function* function = this_thread.tally != nullptr ? this_thread.tally->find(address) : nullptr;
    if (function == nullptr || function->generation != generation.load(std::memory_order_relaxed)) [[unlikely]]
        function = look_closer(address, trace);

    if (function == nullptr || function->treatment == Treatment::traced)
        return record_frame<is_entry>(code, function, trace);
    if (function->treatment == Treatment::excluded) return;
    if constexpr (is_entry) {
        ++function->counted_frames;
        const std::uint64_t count = function->count.load(std::memory_order_relaxed) + 1;
        function->count.store(count, std::memory_order_relaxed);
        if (count >= function->due_count) [[unlikely]]
            record_due_count(*function, trace);
    } else if (function->counted_frames != 0) [[likely]] {
        --function->counted_frames;
    } else {
        record_frame<false>(code, function, trace);
    }
}

// It runs again if a later destructor calls a function.
void end_thread(void* /*tally*/) {
    const InHook in_hook;
    Tally* tally = std::exchange(this_thread.tally, nullptr);
    if (weft_trace* trace = target) tally->record_counts(trace);
    tally->give_back();
}

void start_child() {
    this_thread.id = ask_for_thread_id();
    Tally::leave_counts_to_parent(this_thread.tally, this_thread.id);
    forget_listing();
    ++generation;
}

// The loader runs this before the writer's own, but may run those of instrumented libraries after it.
[[gnu::destructor]] void end_process() {
    const InHook in_hook;
    this_thread.is_exiting = true;
    ++generation;
    if (weft_trace* trace = target) Tally::record_counts_of_all(trace);
    if (session != 0) Choices::instance().tell_if_nothing_matched();
}

// This file is linked last, so the events are registered by now.
[[gnu::constructor]] void start_process() {
    Choices::instance();
    has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
    pthread_atfork(nullptr, nullptr, start_child);
    const char* folder = secure_getenv("WEFT_FUNCTIONS");
    if (folder != nullptr && *folder != '\0') weft_trace_functions(weft_open(folder, nullptr, nullptr));
}

}  // namespace
}  // namespace weft::functions

using namespace weft::functions;

// NOLINTBEGIN(bugprone-reserved-identifier): the compiler chose these names.
extern "C" WEFT_API void __cyg_profile_func_enter(void* function, void* /*call_site*/) { pass_edge<true>(function); }
extern "C" WEFT_API void __cyg_profile_func_exit(void* function, void* /*call_site*/) { pass_edge<false>(function); }
// NOLINTEND(bugprone-reserved-identifier)

void weft_trace_functions(weft_trace* trace) {
    const InHook in_hook;
    if (weft_trace* before = target.exchange(nullptr)) Tally::record_counts_of_all(before);
    if (trace == nullptr) return;
    survey_objects();
    forget_listing();
    list_objects(trace);
    ++session;
    ++generation;
    target = trace;
}

// Another library may get the same addresses, and the counts must not go to its functions.
extern "C" WEFT_API int dlclose(void* handle) noexcept {
    const int result = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_NEXT, "dlclose"))(handle);
    if (weft_trace* trace = target) {
        const InHook in_hook;
        Tally::record_counts_of_all(trace);
        survey_objects();
        ++generation;
    }
    return result;
}
