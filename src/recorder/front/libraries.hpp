// The MPI libraries of the process, whose functions are redirected to entries of this library.
//
// An entry passes its arguments on as they are. Once the program starts that MPI, it passes them to the wrappers that
// were built for its ABI.
#pragma once

#include "../mpi/attachment.hpp"
#include "object.hpp"

namespace weft::mpi {

// Call it before the others, whenever objects have been loaded.
void forget_unloaded_libraries();

// Redirects the object's functions if it is an MPI for which there are wrappers, and says whether it has.
bool redirect_if_mpi(const Object& object);

// What a slot should hold that the loader has filled with this address before the redirection. 0 if it is not affected.
Address entry_in_place_of(Address function);

// Binds the object's references straight to its MPI if it is a part of one, and says whether it is. So the calls that
// an MPI makes to itself never reach an entry.
bool bind_if_part_of_mpi(const Object& object);

// Null until the program has started an MPI, and if that is not recorded.
const Wrappers* attached_wrappers();

// For a function of `starter` that should have started an MPI, if no entry has heard of that.
void explain_unseen_start(const char* function, const Object& starter);

}  // namespace weft::mpi
