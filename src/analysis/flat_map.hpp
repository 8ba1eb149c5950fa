// A hash map for lookups that happen at every event. An entry moves when another is added.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <string_view>

namespace weft::analysis {

// The map takes a hash's low bits, and ids and addresses often differ only in their high ones.
struct MixingHash {
    std::size_t operator()(std::uint64_t key) const {
        const std::uint64_t product = key * 0x9E3779B97F4A7C15;
        return product ^ product >> 32;
    }
    std::size_t operator()(std::string_view key) const { return std::hash<std::string_view>{}(key); }
};

constexpr std::uint64_t pair_key(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32 | low; }

template <typename Key, typename Value>
using FlatMap = tsl::robin_map<Key, Value, MixingHash>;

}  // namespace weft::analysis
