#include "program.hpp"
#include "view_command.hpp"

int main(int argc, char** argv) { return weft::cli::run_program(argc, argv, nullptr, weft::cli::view); }
