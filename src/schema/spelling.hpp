// How any text is spelled in metadata, so that it stays text.
#pragma once

#include <weft/schema.hpp>

#include <string>
#include <string_view>

namespace weft {

std::string decimal(Int128 value);

// The same text, with each byte that is not part of a UTF-8 character read as Latin-1.
std::string valid_utf8(std::string_view text);

// String literals, quotes included. Neither holds a control character.
std::string tsdl_string(std::string_view text);
std::string json_string(std::string_view text);

// Letters, digits and underscores. Every other byte becomes _xHH, and so does an underscore that would read as the
// start of such an escape, so that no two names are spelled alike.
std::string tsdl_word(std::string_view name);

// Whether a result of tsdl_word() can stand by itself: it is no keyword, and does not start with a digit.
bool is_tsdl_identifier(std::string_view word);

// tsdl_word(), with the first character escaped too if that is what it takes to make an identifier.
std::string tsdl_identifier(std::string_view name);

// In TSDL an option is declared under the label that selects it. Null if the selector has no label with just the
// option's values that readers would show as its name.
const std::string* option_label(const FieldClass& selector, const Member& option);

}  // namespace weft
