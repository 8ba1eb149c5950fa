// The oracle for the fast decoder. It walks the schema bit by bit, builds every value, and finds lengths and selectors
// by name. It shares nothing with src/reader, and stops at the first fault.
#pragma once

#include <weft/reader.hpp>

#include <string>
#include <string_view>

namespace weft::test {

// Decodes the file `stream` of a trace both ways. Returns the first difference, or nothing.
// `compared` gains the number of events that both found.
std::string compare_decoders(Reader& reader, std::string_view stream_bytes, std::size_t& compared);

}  // namespace weft::test
