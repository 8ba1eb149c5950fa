#include "progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "reader/pass.hpp"

namespace weft::cli {
namespace {

using namespace std::chrono_literals;

std::atomic<int> caught_signal = 0;  // any thread may run the handler

bool has_terminal() {
    const char* terminal = std::getenv("TERM");
    return tcgetpgrp(STDERR_FILENO) == getpgrp() && (terminal == nullptr || std::string_view{terminal} != "dumb");
}

}  // namespace

void catch_one_interrupt() {
    struct sigaction action {};
    action.sa_handler = [](int number) { caught_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);  // nohup is respected
}

bool is_interrupted() { return caught_signal != 0; }

void throw_if_interrupted() {
    if (is_interrupted()) throw Interrupted{caught_signal.load()};
}

Progress::Progress(Reader& reader, bool may_draw)
    : reader_(reader), may_draw_(may_draw && has_terminal()), next_drawing_(start_ + 500ms) {
    // The hook must not read, which the first estimate may have to.
    if (may_draw_) pass_of(reader).bytes_to_read();
    pass_of(reader).on_read([this](std::size_t bytes) { advance(bytes); });
}

Progress::~Progress() {
    pass_of(reader_).on_read(nullptr);
    if (is_drawn_) std::fputs("\r\x1B[K", stderr);
}

void Progress::advance(std::size_t bytes) {
    throw_if_interrupted();
    read_bytes_ += static_cast<double>(bytes);
    if (!may_draw_ || Clock::now() < next_drawing_) return;
    next_drawing_ = Clock::now() + 100ms;
    if (!has_terminal()) return;  // sent to the background

    constexpr int width = 30;
    const double share = std::min(read_bytes_ / std::max(pass_of(reader_).bytes_to_read(), 1.0), 0.99);
    const double seconds_left = std::chrono::duration<double>{Clock::now() - start_}.count() * (1 - share) / share;
    const std::string filled(static_cast<std::size_t>(share * width), '=');
    std::fputs(
        fmt::format("\r[{:<{}}] {:2.0f}%  {:.0f} s left\x1B[K", filled + '>', width, 100 * share, seconds_left + 0.5)
            .c_str(),
        stderr);
    is_drawn_ = true;
}

}  // namespace weft::cli
