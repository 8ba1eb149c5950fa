// The buffer that protozero writes a packet into. With a std::string, each byte of a number would be a call.
#pragma once

#include <cstring>
#include <protozero/basic_pbf_writer.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::output::perfetto {

struct MessageBytes {
    char* extend(std::size_t count) {
        if (size + count > room.size()) [[unlikely]]
            room.resize(2 * (size + count));
        size += count;
        return room.data() + size - count;
    }
    [[gnu::always_inline]] void push_back(char byte) { *extend(1) = byte; }
    // Leaves it empty. Valid until more is written.
    std::string_view take() { return {room.data(), std::exchange(size, 0)}; }

    std::vector<char> room = std::vector<char>(1024);
    std::size_t size = 0;
};

}  // namespace weft::output::perfetto

template <>
struct protozero::buffer_customization<weft::output::perfetto::MessageBytes> {
    using Bytes = weft::output::perfetto::MessageBytes;

    static std::size_t size(const Bytes* bytes) { return bytes->size; }
    static char* at_pos(Bytes* bytes, std::size_t offset) { return bytes->room.data() + offset; }
    static void resize(Bytes* bytes, std::size_t size) { bytes->size = size; }
    static void reserve_additional(Bytes* /*bytes*/, std::size_t /*count*/) {}
    [[gnu::always_inline]] static void push_back(Bytes* bytes, char byte) { bytes->push_back(byte); }
    static void append(Bytes* bytes, const char* data, std::size_t count) {
        std::string_view{data, count}.copy(bytes->extend(count), count);
    }
    static void append_zeros(Bytes* bytes, std::size_t count) { std::memset(bytes->extend(count), 0, count); }
    static void erase_range(Bytes* bytes, std::size_t from, std::size_t to) {
        std::memmove(at_pos(bytes, from), at_pos(bytes, to), bytes->size - to);
        bytes->size -= to - from;
    }
};

// One check of the room for a whole number.
template <>
[[gnu::always_inline]] inline void protozero::add_varint_to_buffer(weft::output::perfetto::MessageBytes* buffer,
                                                                   std::uint64_t value) {
    char* const out = buffer->extend(max_varint_length);
    const std::size_t start = buffer->size - max_varint_length;
    buffer->size = start + add_varint_to_buffer(out, value);
}
