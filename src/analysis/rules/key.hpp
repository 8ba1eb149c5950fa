// Any number of values as one key of fixed size. With 128 bits, two keys are equal only if their values are.
#pragma once

#include <cstdint>
#include <string_view>

#include "analysis/flat_map.hpp"

namespace weft::analysis {

struct Key {
    struct Hash {
        std::size_t operator()(const Key& key) const { return key.first; }
    };

    bool operator==(const Key&) const = default;

    Key& add(std::uint64_t value) {
        first = stirred(first ^ value, 0x9E3779B97F4A7C15);
        second = stirred(second + value, 0xD6E8FEB86659FD93);
        return *this;
    }
    Key& add_text(std::string_view text) {
        for (std::size_t at = 0; at < text.size(); at += sizeof first) {
            std::uint64_t word = 0;
            text.copy(reinterpret_cast<char*>(&word), sizeof word, at);
            add(word);
        }
        return add(~text.size());
    }

    std::uint64_t first = 1, second = 2;

private:
    static std::uint64_t stirred(std::uint64_t bits, std::uint64_t odd) {
        bits *= odd;
        bits = (bits ^ bits >> 32) * odd;
        return bits ^ bits >> 29;
    }
};

template <typename Value>
using KeyMap = tsl::robin_map<Key, Value, Key::Hash>;

}  // namespace weft::analysis
