// weft-otf2: the command with the OTF2 library linked in, which is optional.
#include "output/otf2/otf2.hpp"
#include "program.hpp"

int main(int argc, char** argv) {
    return weft::cli::run_program(
        argc, argv, {.make_otf2 = weft::output::make_otf2_format, .import_otf2 = weft::import::import_otf2});
}
