// Binary data that has come through a console.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

// The bytes that the lines of WEFT_SEND_TEXT in a log spell.
struct TextCapture {
    std::string bytes;
    std::vector<std::pair<std::size_t, std::size_t>> lines;  // the offset in `bytes` at which each starts; its number

    explicit TextCapture(std::string_view log);
    std::size_t line_of(std::size_t offset) const;
};

}  // namespace weft::import
