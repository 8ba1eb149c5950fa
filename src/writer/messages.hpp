// How the library speaks: setting up throws a Failure, and recording tells the user on stderr.
#pragma once

#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weft::writer {

struct Failure : std::runtime_error {
    Failure(int errno_value, const std::string& message) : std::runtime_error{message}, code{errno_value} {}
    int code;
};

// Throws "PLACE: ACTION: the system's words for the error".
[[noreturn]] void fail_at(const std::string& place, const std::string& action, int error);

// The rest is async-signal-safe.

using Words = std::initializer_list<std::string_view>;

// Joins as much as fits, ends it with a zero, and returns its length. Control characters become question marks.
std::size_t compose(std::span<char> line, Words words) noexcept;

// Prints one line, after "weft: ". If the program has put a file of its own in place of stderr, the line is appended to
// the file `log` instead.
void tell(Words words, const char* log = nullptr) noexcept;

const char* describe_error(int error) noexcept;

}  // namespace weft::writer
