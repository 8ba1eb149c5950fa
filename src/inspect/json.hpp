// What the JSON reports share.
#pragma once

#include <weft/schema.hpp>

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace weft::inspect {

using Json = nlohmann::ordered_json;

// Past 64 bits, a string of digits.
inline Json integer(Int128 value) {
    if (value == static_cast<std::int64_t>(value)) return static_cast<std::int64_t>(value);
    if (value == static_cast<std::uint64_t>(value)) return static_cast<std::uint64_t>(value);
    return fmt::format("{}", value);
}

inline void add_times(Json& object, std::optional<Range> times) {
    object["first_ns"] = times ? integer(times->low) : Json{};
    object["last_ns"] = times ? integer(times->high) : Json{};
}

inline std::string json_text(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace weft::inspect
