#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>

#include "output/files/access.hpp"
#include "output/files/buffer.hpp"

namespace weft::output {

// Standard output, or a file that appears when it is whole.
class Destination {
public:
    enum class Mode : std::uint8_t {
        create,
        replace,
        grow,  // replaces at once, so that the file can be watched
    };

    // An empty path, or `-`, is standard output. A path inside a trace is refused. Throws std::runtime_error.
    Destination(const std::filesystem::path& path, Mode mode, const Sources& sources);
    // Standard output.
    Destination() : Destination{{}, Mode::create, {}} {}
    // Without finish(), it leaves no new file.
    ~Destination();
    Destination(const Destination&) = delete;
    Destination& operator=(const Destination&) = delete;

    Buffer& buffer() { return buffer_; }
    void put(std::string_view text) { buffer_.set_position(buffer_.append(buffer_.position(), text)); }
    int descriptor() const { return descriptor_; }
    bool is_terminal() const;
    // Flushes and sleeps, until a signal at most. False if nobody is left to read the output.
    bool wait(std::chrono::milliseconds time);
    // Flushes and closes, since some file systems report a full disk only then, and gives the file its name.
    void finish();

private:
    int open(const std::filesystem::path& path, const Sources& sources);

    Mode mode_;
    std::filesystem::path target_, staged_;
    int descriptor_;
    Buffer buffer_;
};

}  // namespace weft::output
