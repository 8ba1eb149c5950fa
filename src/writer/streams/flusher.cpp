#include "writer/streams/flusher.hpp"

#include <pthread.h>
#include <unistd.h>

#include <thread>

#include "system/posix.hpp"
#include "writer/procfs.hpp"

namespace weft::writer {
namespace {

// A process whose main thread has called pthread_exit() ends with its last thread, and that must not be this one.
bool would_outlast_program() {
    const std::optional<ProcessStatus> status = status_of(getpid());
    return status && status->main_thread_has_ended;
}

}  // namespace

bool Flusher::start() noexcept {
    if (is_running_.exchange(true)) return true;
    // The thread inherits this mask, so the program's signals never go to it.
    const Uninterrupted uninterrupted;
    try {
        std::thread{&Flusher::run, this}.detach();
        return true;
    } catch (const std::exception&) {
        return is_running_ = false;
    }
}

void Flusher::run() noexcept {
    using std::chrono::steady_clock;
    constexpr std::chrono::milliseconds longest_sleep{200};
    pthread_setname_np(pthread_self(), "weft-flush");
    for (steady_clock::time_point due = steady_clock::now() + interval_; !would_outlast_program();) {
        std::this_thread::sleep_until(std::min(due, steady_clock::now() + longest_sleep));
        if (steady_clock::now() < due) continue;
        if (!flush_()) break;
        due = steady_clock::now() + interval_;
    }
    is_running_ = false;
}

}  // namespace weft::writer
