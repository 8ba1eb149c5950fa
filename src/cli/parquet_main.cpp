// weft-parquet: the command with Apache Arrow linked in. That is large, and brings a C++ runtime of its own.
#include "output/parquet/parquet.hpp"
#include "program.hpp"

int main(int argc, char** argv) { return weft::cli::run_program(argc, argv, weft::output::make_parquet_format); }
