// What goes with long work on a reader: a bar on the terminal, and ending in good order at a signal.
#pragma once

#include <weft/reader.hpp>

#include <chrono>
#include <cstdint>

namespace weft::cli {

// Thrown out of the reader, so that unfinished output is removed.
struct Interrupted {
    int signal = 0;
};

// The first of SIGINT, SIGTERM and SIGHUP is only noted. A second one ends the program as usual.
void catch_one_interrupt();
bool is_interrupted();
void throw_if_interrupted();

class Progress {
public:
    // The bar comes after half a second, if `may_draw` and standard error is a terminal that this process has.
    Progress(Reader& reader, bool may_draw);
    // Clears the bar.
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

private:
    using Clock = std::chrono::steady_clock;

    void advance(std::size_t bytes);

    Reader& reader_;
    bool may_draw_, is_drawn_ = false;
    Clock::time_point start_ = Clock::now(), next_drawing_;
    double read_bytes_ = 0;
};

}  // namespace weft::cli
