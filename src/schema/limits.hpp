// The largest input that the reader takes. docs/limits.md states each of these to users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::limits {

inline constexpr std::size_t metadata_bytes = 64 << 20;
// Commas, semicolons and opening brackets. They bound the parsers' work, and can be counted before any is done.
inline constexpr std::size_t metadata_punctuation = 5'000'000;
inline constexpr std::size_t nesting_depth = 100;
// Fields, labels and classes: once as declared, and once more with every named type expanded.
inline constexpr std::size_t metadata_items = 500'000;
inline constexpr std::size_t stream_classes = 20'000;
inline constexpr std::size_t metadata_errors = 1'000;
inline constexpr std::uint64_t number_bits = 4096;
inline constexpr std::uint64_t alignment_bits = std::uint64_t{1} << 32;
inline constexpr std::size_t lengths_and_selectors = 1024;  // in one root structure

inline constexpr std::size_t packet_head_bytes = 64 << 10;
inline constexpr std::size_t event_bytes = (256 << 20) + 4096;  // the writer's largest payload, and its header
inline constexpr std::size_t event_marks = 8 << 20;     // positions kept for the variable-size fields of one event
inline constexpr std::size_t empty_elements = 1 << 16;  // array elements of zero bits in one event

}  // namespace weft::limits
