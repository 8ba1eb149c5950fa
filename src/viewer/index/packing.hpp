// Integers in as few bytes as they need. Neither packing nor unpacking branches on a value, since sizes are as good as
// random.
#pragma once

#include <weft/detail/layout.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

namespace weft::viewer {

struct Triple {
    std::uint64_t first = 0, second = 0;
    std::uint32_t third = 0;
};

// Each triple is one byte with the three sizes, and then the values. The last few are kept in the object itself: with
// thousands of these growing in turns, each write to the heap would be a miss in the cache and in the TLB.
class PackedTriples {
public:
    // Where the next one will be.
    std::uint32_t end() const { return settled_size_ + recent_size_; }

    // Throws std::length_error at 4 GiB.
    [[gnu::always_inline]] void append(const Triple& triple) {
        if (recent_size_ + room_bytes > recent_.size()) [[unlikely]]
            settle();
        const unsigned first = size_of(triple.first), second = size_of(triple.second), third = size_of(triple.third);
        char* const out = recent_.data() + recent_size_;
        recent_size_ += 1 + first + second + third;
        *out = static_cast<char>((first - 1) | (second - 1) << 3 | (third - 1) << 6);
        store(out + 1, triple.first);
        store(out + 1 + first, triple.second);
        store(out + 1 + first + second, triple.third);
    }

    // Moves `offset` to the next one.
    Triple read(std::uint32_t& offset) const {
        const char* const in = offset < settled_size_ ? &settled_[offset] : &recent_[offset - settled_size_];
        const unsigned sizes = static_cast<unsigned char>(*in);
        const unsigned first = (sizes & 7) + 1, second = (sizes >> 3 & 7) + 1, third = (sizes >> 6) + 1;
        offset += 1 + first + second + third;
        return {load(in + 1, first), load(in + 1 + first, second),
                static_cast<std::uint32_t>(load(in + 1 + first + second, third))};
    }

private:
    static constexpr std::size_t room_bytes = 1 + 3 * sizeof(std::uint64_t);

    static unsigned size_of(std::uint64_t value) { return static_cast<unsigned>(std::bit_width(value | 1) + 7) / 8; }
    static void store(char* out, std::uint64_t value) {
        if constexpr (std::endian::native == std::endian::big) value = __builtin_bswap64(value);
        std::memcpy(out, &value, sizeof value);
    }
    static std::uint64_t load(const char* in, unsigned size) {
        return detail::load_word(in) & ~std::uint64_t{0} >> (64 - 8 * size);
    }

    // It grows by a quarter, since these bytes are most of the viewer's memory.
    [[gnu::noinline]] void settle() {
        const std::size_t needed = std::size_t{end()} + sizeof(std::uint64_t);  // a load reads a whole word
        if (needed + recent_.size() > UINT32_MAX) throw std::length_error{"one row of the timeline takes over 4 GiB"};
        if (needed > settled_.capacity()) settled_.reserve(needed + needed / 4);
        settled_.resize(needed);
        std::memcpy(&settled_[settled_size_], recent_.data(), recent_size_);
        settled_size_ += std::exchange(recent_size_, 0);
    }

    std::uint32_t settled_size_ = 0, recent_size_ = 0;
    std::array<char, 152> recent_{};
    std::vector<char> settled_;
};

}  // namespace weft::viewer
