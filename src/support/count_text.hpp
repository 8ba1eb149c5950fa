// Counts as people read them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

inline std::string grouped(std::uint64_t number) {
    return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

// `1 event`, `1,024 events`
inline std::string count_of(std::uint64_t count, std::string_view one, std::string_view many = {}) {
    return fmt::format("{} {}{}", grouped(count), count == 1 || many.empty() ? one : many,
                       count != 1 && many.empty() ? "s" : "");
}

}  // namespace weft
