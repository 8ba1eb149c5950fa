#pragma once

#include <weft/schema.hpp>

#include <string>
#include <string_view>

namespace weft::metadata {

// UTF-16 or UTF-32, up to the first null.
std::string to_utf8(std::string_view bytes, Encoding encoding);

}  // namespace weft::metadata
