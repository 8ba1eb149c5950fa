// How packets and descriptions are found and checked among a capture's other bytes.
#pragma once

#include <weft/detail/capture.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "import/input.hpp"

namespace weft::import {

// Finds a magic number that has the format's signature after it, in either byte order.
class MagicSearch {
public:
    struct Match {
        std::size_t offset;
        ByteOrder order;
    };

    MagicSearch(std::string_view bytes, std::uint32_t magic) : bytes_{bytes} {
        for (const std::uint32_t word : {magic, std::uint32_t{WEFT_CAPTURE_SIGNATURE}}) {
            for (int shift = 0; shift < 32; shift += 8) {
                patterns_[0] += static_cast<char>(word >> shift);
                patterns_[1] += static_cast<char>(word >> (24 - shift));
            }
        }
        offsets_ = {bytes.find(patterns_[0]), bytes.find(patterns_[1])};
    }

    // `from` must not decrease.
    std::optional<Match> next(std::size_t from) {
        for (const std::size_t i : {0, 1}) {
            if (offsets_[i] < from) offsets_[i] = bytes_.find(patterns_[i], from);
        }
        const std::size_t offset = std::min(offsets_[0], offsets_[1]);
        if (offset == std::string_view::npos) return std::nullopt;
        return Match{offset, offset == offsets_[0] ? ByteOrder::little : ByteOrder::big};
    }

private:
    std::string_view bytes_;
    std::array<std::string, 2> patterns_;  // little-endian, then big-endian
    std::array<std::size_t, 2> offsets_{};
};

inline std::uint32_t add_to_checksum(std::uint32_t checksum, std::string_view words, ByteOrder order) {
    for (std::size_t at = 0; at + 4 <= words.size(); at += 4)
        checksum = weft_checksum_add(checksum, load<std::uint32_t>(words, at, order));
    return checksum;
}

}  // namespace weft::import
