#pragma once

#include <weft/schema.hpp>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "schema/packet_classes.hpp"

namespace weft::import {

inline constexpr std::size_t max_input_bytes = std::size_t{1} << 30;

// All of a file, a device or, for "-", standard input. SIGINT, SIGTERM and SIGHUP end an input that has no
// end of its own.
std::string read_input(const std::string& path);

// How messages call it.
std::string input_name(const std::string& path);

// The caller has checked that the number lies within `bytes`.
template <typename Number>
Number load(std::string_view bytes, std::size_t offset, ByteOrder order) {
    Number value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    if (order == host_order) return value;
    return static_cast<Number>(__builtin_bswap64(value) >> (64 - 8 * sizeof value));
}

}  // namespace weft::import
