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
    std::string key, text;        // the text of a real number is its spelling
    std::vector<Json> items;      // an array's elements or an object's properties, in order
};

// Whatever their keys and positions.
bool same_value(const Json& a, const Json& b);

// Parses the one value in text[begin, end). An object keeps a key that is given twice, which is a violation.
Json parse_json(std::string_view text, Position begin, Position end, Diagnostics& diagnostics);

}  // namespace weft::metadata
