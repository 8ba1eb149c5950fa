// Taking a program's output apart.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::test {

using Lines = std::vector<std::string>;

Lines lines_of(const std::string& text);

// With every `from` in the text changed to `to`.
std::string replaced(std::string text, const std::string& from, const std::string& to);

// The number after the first `label`. A negative one wraps, so a cast to a signed type gives it back.
std::uint64_t number_after(const std::string& text, const std::string& label);

}  // namespace weft::test
