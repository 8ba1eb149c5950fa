// Integers in as few bytes as they need. Neither packing nor unpacking branches on a value, since sizes are as good as
// random.
#pragma once

#include <weft/detail/layout.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace weft::viewer {

struct Triple {
    std::uint64_t first = 0, second = 0;
    std::uint32_t third = 0;
};

// Each triple is one byte with the three sizes, and then the values.
class PackedTriples {
public:
    // Where the next one will be.
    std::uint32_t end() const { return size_; }

    // Throws std::length_error at 4 GiB.
    void append(const Triple& triple) {
        if (size_ + room_bytes > bytes_.size()) [[unlikely]]
            grow();
        const unsigned first = size_of(triple.first), second = size_of(triple.second), third = size_of(triple.third);
        char* const out = bytes_.data() + size_;
        size_ += 1 + first + second + third;
        *out = static_cast<char>((first - 1) | (second - 1) << 3 | (third - 1) << 6);
        store(out + 1, triple.first);
        store(out + 1 + first, triple.second);
        store(out + 1 + first + second, triple.third);
    }

    // Moves `offset` to the next one.
    Triple read(std::uint32_t& offset) const {
        const char* const in = bytes_.data() + offset;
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

    // By a quarter, since these bytes are most of the viewer's memory.
    void grow() {
        const std::size_t wanted = bytes_.size() + bytes_.size() / 4 + 2 * room_bytes;
        if (wanted > UINT32_MAX) throw std::length_error{"one row of the timeline takes over 4 GiB"};
        bytes_.reserve(wanted);
        bytes_.resize(wanted);
    }

    std::vector<char> bytes_;
    std::uint32_t size_ = 0;
};

}  // namespace weft::viewer
