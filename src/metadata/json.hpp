// JSON values that remember where they stood, so that a message can point at them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "metadata/diagnostics.hpp"

namespace weft::metadata {

struct Json {
    enum Kind : std::uint8_t { null, boolean, integer, real, string, array, object };
    Int128 number = 0;
    Kind kind = null;
    Position position = nowhere;  // of its key, if it has one
    std::string key, text;
    std::vector<Json> items;  // an array's elements or an object's properties, in order
};

// Parses the one value in text[begin, end).
Json parse_json(std::string_view text, Position begin, Position end);

}  // namespace weft::metadata
