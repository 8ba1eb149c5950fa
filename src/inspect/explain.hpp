// The bytes around a place in a stream file, each labelled with its field.
#pragma once

#include <weft/reader.hpp>

#include <string>
#include <string_view>

namespace weft::inspect {

// `place` is `FILE:BYTE`, or `FILE: byte BYTE` as messages have it. Throws std::invalid_argument if it is neither, or
// is not in the reader's traces.
std::string explain(Reader& reader, std::string_view place);

}  // namespace weft::inspect
