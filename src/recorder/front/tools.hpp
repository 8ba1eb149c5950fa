// Another tool's MPI_Init and MPI_Finalize. It sets itself up and gathers its report in those, with MPI calls that are
// not the program's. So they are redirected too, to tell the wrappers when they begin and end.
//
// Whatever library defines these names passes for a tool: a Fortran binding, or an MPI for which there are no wrappers.
// That does no harm, and shows when an MPI is started unseen.
#pragma once

#include "object.hpp"

namespace weft::mpi {

// Says whether the object has any such function. Call it after redirect_if_mpi().
bool redirect_if_tool(const Object& object);

// As entry_in_place_of().
Address bracket_in_place_of(std::string_view name, Address function);

bool is_in_tool();

// Whether the object wraps a function such as PMPI_Send, for C or for Fortran. Those that are redirected do not count.
bool wraps(const Object& object, const char* shifted_name);

}  // namespace weft::mpi
