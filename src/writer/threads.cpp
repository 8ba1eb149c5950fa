#include "writer/threads.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "writer/trace.hpp"

__thread weft_stream* weft_recent_stream __attribute__((tls_model("initial-exec")));

namespace weft::writer {
namespace {

struct Thread {
    StreamState* streams;  // one for each trace that the thread has recorded in
    std::int32_t id;
};
__thread Thread this_thread __attribute__((tls_model("initial-exec")));

// A key's destructor runs after those of thread_local objects, and runs again if a later destructor records.
pthread_key_t exit_key;
bool has_exit_key = false;

void return_streams(void*) {
    const Uninterrupted uninterrupted;
    weft_recent_stream = nullptr;
    for (StreamState* next = std::exchange(this_thread.streams, nullptr); next != nullptr;) {
        StreamState* stream = std::exchange(next, next->next_in_thread);
        // It is still busy if a signal handler has jumped out of an event.
        __atomic_store_n(&stream->busy, false, __ATOMIC_RELEASE);
        stream->is_leased = false;
    }
}

StreamState* leased_stream(const TraceState& trace) {
    StreamState* stream = this_thread.streams;
    while (stream != nullptr && stream->trace != &trace) stream = stream->next_in_thread;
    return stream;
}

StreamState* lease_stream(TraceState& trace) {
    const Uninterrupted uninterrupted;
    // A signal handler may have been here first.
    if (StreamState* stream = leased_stream(trace)) return stream;
    StreamState* stream = trace.lease_thread_stream();
    if (stream != nullptr) adopt_stream(*stream);
    return stream;
}

}  // namespace

void watch_thread_exits() { has_exit_key = pthread_key_create(&exit_key, return_streams) == 0; }

StreamState* thread_stream(TraceState& trace) noexcept {
    StreamState* stream = leased_stream(trace);
    if (stream == nullptr) stream = lease_stream(trace);
    weft_recent_stream = stream;
    return stream;
}

void adopt_stream(StreamState& stream) noexcept {
    stream.next_in_thread = std::exchange(this_thread.streams, &stream);
    weft_recent_stream = &stream;
    if (has_exit_key) pthread_setspecific(exit_key, &stream);
}

std::int32_t thread_id() noexcept {
    if (this_thread.id == 0) this_thread.id = static_cast<std::int32_t>(syscall(SYS_gettid));
    return this_thread.id;
}

void forget_thread() noexcept {
    weft_recent_stream = nullptr;
    this_thread = {};
}

}  // namespace weft::writer
