#pragma once

#include <weft/schema.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace weft {

// Throws std::system_error.
Uuid random_uuid();

// The usual 36 characters, in lower case.
std::string format_uuid(const Uuid& uuid);

// Takes the usual 36 characters, in either case.
std::optional<Uuid> parse_uuid(std::string_view text);

}  // namespace weft
