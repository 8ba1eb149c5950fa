// The wrappers of the functions in regions.def, which record a region and no more.
#pragma once

namespace weft::mpi {

// As Wrappers::wrap. The name must be in the table.
void* wrap_in_region(const char* name, void* next);

}  // namespace weft::mpi
