// The interface of an output format, and the loop that feeds one.
#pragma once

#include <weft/reader.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>

#include "output/buffer.hpp"

namespace weft::output {

class Format {
public:
    Format() = default;
    Format(const Format&) = delete;
    Format& operator=(const Format&) = delete;
    virtual ~Format() = default;

    // Before the first event of each reader. One that follows a live trace is replaced as the trace grows.
    virtual void start(const Reader& reader) = 0;
    // Events come in order. Throws std::system_error if the output fails.
    virtual void write(const EventView& event) = 0;
};

// Writes the events that the reader has left, and returns how many.
std::uint64_t write_all(Reader& reader, Format& format);

// Standard output, or a file.
class Destination {
public:
    // An empty path, or `-`, is standard output. A path inside a trace is refused, since the file would replace or
    // spoil part of it, and so is an existing file unless `replace`. Throws std::runtime_error.
    Destination(const std::filesystem::path& path, bool replace);
    ~Destination();
    Destination(const Destination&) = delete;
    Destination& operator=(const Destination&) = delete;

    Buffer& buffer() { return buffer_; }
    bool is_terminal() const;
    // Flushes and sleeps, until a signal at most. False if nobody is left to read the output.
    bool wait(std::chrono::milliseconds time);
    // Flushes and closes; some file systems report a full disk only then.
    void finish();

private:
    int descriptor_;
    Buffer buffer_;
};

}  // namespace weft::output
