#pragma once

#include <optional>
#include <string_view>

namespace weft::reader {

inline constexpr std::size_t stray_sample_bytes = 1024;

// What a file that starts with these bytes is, if it is text or of a well-known type: "plain text", "an ELF file".
std::optional<std::string_view> well_known_type(std::string_view start);

// Such as README and `*.log`.
bool is_named_as_text(std::string_view path);

}  // namespace weft::reader
