// Which streams belong to the calling thread. A thread that ends hands them on to later threads, so a process has only
// as many files as it has had threads at once. All but watch_thread_exits() is async-signal-safe.
#pragma once

#include <cstdint>

namespace weft::writer {

class StreamState;
class TraceState;

// Once, before any of the others.
void watch_thread_exits();

// Null if there is no memory.
StreamState* thread_stream(TraceState& trace) noexcept;

// From now on this is the thread's stream in its trace. It must be leased, and no other thread's.
void adopt_stream(StreamState& stream) noexcept;

std::int32_t thread_id() noexcept;

// In the child of a fork(), which is a new thread with a copy of the old one's variables.
void forget_thread() noexcept;

}  // namespace weft::writer
