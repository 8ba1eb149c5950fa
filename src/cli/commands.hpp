#pragma once

#include "arguments.hpp"

namespace weft::cli {

enum ExitStatus : int { nothing_lost = 0, damaged = 1, wrong_usage = 2 };

// Throws std::invalid_argument for what the user typed, and other exceptions for what could not be read or written.
ExitStatus run(const Arguments& arguments, const Extras& extras);

}  // namespace weft::cli
