// The largest input that the reader takes. docs/limits.md states each of these to users. The writer stays
// within them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::limits {

inline constexpr std::size_t metadata_bytes = 128 << 20;
// Commas, semicolons and opening brackets. They bound the parsers' work, and can be counted before any is done.
inline constexpr std::size_t metadata_punctuation = 10'000'000;
inline std::size_t count_punctuation(std::string_view text) {
    const auto is_punctuation = [](char c) { return (c == ',') | (c == ';') | (c == '{') | (c == '['); };
    return static_cast<std::size_t>(std::ranges::count_if(text, is_punctuation));
}
inline constexpr std::size_t nesting_depth = 100;
// Fields, labels and classes: once as declared, and once more with every named type expanded.
inline constexpr std::size_t metadata_items = 2'000'000;
inline constexpr std::size_t name_bytes_per_item = 128;  // a long name counts as several items
inline constexpr std::size_t stream_classes = 20'000;
inline constexpr std::size_t metadata_errors = 1'000;
inline constexpr std::uint64_t number_bits = 4096;
inline constexpr std::uint64_t alignment_bits = std::uint64_t{1} << 32;
inline constexpr std::size_t lengths_and_selectors = 10'000;  // in one root structure; the writer's most fields

inline constexpr std::size_t packet_head_bytes = 64 << 10;
inline constexpr std::size_t event_bytes = (256 << 20) + 4096;  // the writer's largest payload, and its header
// Positions kept for the variable-size fields of one event: a number for any, and more for each byte of its arrays.
inline constexpr std::size_t event_marks = 32 << 20, marks_per_byte = 4;
inline constexpr std::size_t empty_elements = 1 << 16;  // array elements of zero bits in one event

}  // namespace weft::limits
