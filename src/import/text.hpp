// Binary data that has come through a console.
#pragma once

#include <string>
#include <string_view>

namespace weft::import {

// The ASCII of a terminal's log, with a line feed after each line and without escape sequences. Since zeros and byte
// order marks are dropped, UTF-16 gives the same as UTF-8.
std::string plain_text(std::string_view log);

// The start of `bytes`, up to `size` of them, as they were before a console made CRLF of each line feed.
std::string without_added_returns(std::string_view bytes, std::size_t size);

// Takes the first line off `text`, and returns it without its line feed.
std::string_view take_line(std::string_view& text);

// Padding counts.
bool is_base64(char c);

// Appends the whole bytes that `digits` spell. Other characters are skipped, and padding ends a group.
void decode_base64(std::string_view digits, std::string& bytes);

}  // namespace weft::import
