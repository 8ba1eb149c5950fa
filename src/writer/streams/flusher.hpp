// A thread that stands in for the keeper's flushes, where no keeper can be started.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

namespace weft::writer {

class Flusher {
public:
    // `flush` says whether to go on.
    Flusher(std::chrono::milliseconds interval, std::function<bool()> flush)
        : interval_{interval}, flush_{std::move(flush)} {}

    // Does nothing if the thread runs. False if it cannot be started.
    bool start() noexcept;

    // In the child of a fork().
    void forget_thread() noexcept { is_running_ = false; }

private:
    void run() noexcept;

    const std::chrono::milliseconds interval_;
    const std::function<bool()> flush_;
    std::atomic<bool> is_running_ = false;
};

}  // namespace weft::writer
