// weft-parquet: the command with Apache Arrow linked in. That is large, and brings a C++ runtime of its own.
#include <malloc.h>

#include "output/parquet/parquet.hpp"
#include "program.hpp"

int main(int argc, char** argv) {
    // Batches come and go, and each page that is given back to the kernel costs a fault when the next batch needs it.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    return weft::cli::run_program(argc, argv, {.make_parquet = weft::output::make_parquet_format});
}
