#pragma once

#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace weft::output {

// Collects output, and hands it on in large pieces. Writers keep the write position in a local and pass it along, which
// the compiler can hold in a register; a member it would have to store and load around every byte.
class Buffer {
public:
    // What may be written after room() without asking again.
    static constexpr std::size_t room_bytes = 4096;

    // The descriptor stays the caller's. A failed write throws std::system_error.
    explicit Buffer(int descriptor) : Buffer{descriptor, nullptr, 64 << 10} {}
    // `before_write` can hold each write back until its turn has come.
    Buffer(int descriptor, std::size_t size, std::function<void()> before_write) : Buffer{descriptor, nullptr, size} {
        before_write_ = std::move(before_write);
    }
    // Appends to `text` instead.
    explicit Buffer(std::string& text) : Buffer{-1, &text, 256} {}

    char* position() const { return position_; }
    void set_position(char* out) { position_ = out; }
    char* room(char* out) { return out < full_ ? out : drain(out); }
    void flush() { position_ = drain(position_); }

    char* append(char* out, std::string_view text) {
        for (; text.size() > room_bytes; text.remove_prefix(room_bytes)) out = append(out, text.substr(0, room_bytes));
        out = room(out);
        std::memcpy(out, text.data(), text.size());
        return room(out + text.size());
    }

private:
    Buffer(int descriptor, std::string* text, std::size_t size);
    char* drain(const char* out);

    int descriptor_;
    std::string* text_;
    std::unique_ptr<char[]> bytes_;
    char* position_;
    const char* full_;
    std::function<void()> before_write_;
};

// Text short enough to be copied whole, whatever its size, in one or two instructions.
template <std::size_t capacity>
class Snippet {
public:
    Snippet() = default;
    // Takes as much of `text` as fits.
    explicit Snippet(std::string_view text) : size_(static_cast<std::uint8_t>(text.copy(bytes_, capacity))) {}

    std::size_t size() const { return size_; }
    char* put(char* out) const {
        const std::size_t size = size_;
        std::memcpy(out, bytes_, capacity);
        return out + size;
    }

private:
    char bytes_[capacity]{};
    std::uint8_t size_ = 0;
};

// What `write(out, buffer)` writes.
template <typename Write>
std::string written_by(const Write& write) {
    std::string text;
    Buffer buffer{text};
    buffer.set_position(write(buffer.position(), buffer));
    buffer.flush();
    return text;
}

}  // namespace weft::output
