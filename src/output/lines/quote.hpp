// Strings between quotes. Each stops at the first null, and may read up to 16 bytes past the end of `text`.
#pragma once

#include <string>
#include <string_view>

#include "output/files/buffer.hpp"

namespace weft::output {

// With C's escapes, as Babeltrace writes them. Bytes from 0x80 up pass as they are.
char* put_c_string(char* out, Buffer& buffer, std::string_view text);
// What is not UTF-8 becomes U+FFFD.
char* put_json_string(char* out, Buffer& buffer, std::string_view text);

// The text itself if it is UTF-8, and else a copy in `scratch` with U+FFFD for what is not. It needs no slack.
std::string_view valid_text(std::string_view text, std::string& scratch);

// The first two, for text that has no slack after it.
std::string c_string(std::string_view text);
std::string json_string(std::string_view text);

}  // namespace weft::output
