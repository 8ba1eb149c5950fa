// Paths and messages, without the heap.
#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace weft::mpi {

using Words = std::initializer_list<std::string_view>;

// What does not fit is cut off. No path that the system takes is as long.
class Text {
public:
    constexpr Text() = default;
    Text(Words words) { append(words); }

    Text& append(Words words) {
        for (const std::string_view word : words) {
            const std::size_t taken = std::min(word.size(), bytes_.size() - 1 - size_);
            std::copy_n(word.data(), taken, bytes_.data() + size_);
            size_ += taken;
        }
        return *this;
    }

    // As 16 digits.
    Text& append_hex(std::uint64_t number) {
        for (int shift = 60; shift >= 0; shift -= 4) append({{&"0123456789abcdef"[number >> shift & 15], 1}});
        return *this;
    }

    bool empty() const { return size_ == 0; }
    const char* c_str() const { return bytes_.data(); }
    operator std::string_view() const { return {bytes_.data(), size_}; }

private:
    std::array<char, PATH_MAX + 1> bytes_{};
    std::size_t size_ = 0;
};

}  // namespace weft::mpi
