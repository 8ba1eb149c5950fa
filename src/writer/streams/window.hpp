#pragma once

#include <weft/core.h>

#include <cstdint>
#include <utility>

#include "system/posix.hpp"

namespace weft::writer {

// A part of a file.
struct Place {
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
    std::uint64_t end() const { return offset + bytes; }
};

// A mapping of a part of a stream's file, or of no file. Async-signal-safe.
class Window {
public:
    Window() = default;
    Window(const Window&) = delete;
    Window& operator=(Window&& other) noexcept {
        std::swap(memory_, other.memory_);
        std::swap(place_, other.place_);
        return *this;
    }
    ~Window();

    // These give an empty window, and set errno, if they fail.

    // A shared mapping of the file, which may reach past its end so as to serve the next packets too. The child of
    // a fork() does not inherit it.
    static Window onto(const File& file, Place packet) noexcept;
    // Private memory, from the offset 0.
    static Window scratch(std::size_t bytes) noexcept;

    explicit operator bool() const noexcept { return memory_ != nullptr; }
    bool covers(Place packet) const noexcept { return packet.offset >= place_.offset && packet.end() <= place_.end(); }

    unsigned char* bytes_at(std::uint64_t offset) const noexcept { return memory_ + (offset - place_.offset); }
    weft_packet* packet_at(std::uint64_t offset) const noexcept {
        return reinterpret_cast<weft_packet*>(bytes_at(offset));
    }

private:
    Window(void* memory, Place place) noexcept;

    unsigned char* memory_ = nullptr;
    Place place_;
};

}  // namespace weft::writer
