#pragma once

#include "arguments.hpp"

namespace weft::cli {

// The whole command. What needs a library that this program lacks is handed over to the program that has it.
int run_program(int argc, char** argv, const Extras& extras);

}  // namespace weft::cli
