#pragma once

#include "arguments.hpp"

namespace weft::cli {

// The whole command. Without `make_parquet`, it hands a conversion to Parquet over to the program that has it.
int run_program(int argc, char** argv, output::OutputOptions::MakeTables make_parquet, Arguments::View view);

}  // namespace weft::cli
