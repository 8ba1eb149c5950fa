// Between the front library, which knows no MPI, and the modules that it loads: the wrappers for the MPI that the
// program starts, and the module for launchers.
#pragma once

#include <weft/export.h>

namespace weft::mpi {

struct Front {
    // The address of a function or variable of the MPI, past Weft and every other tool. Null if the MPI lacks it.
    void* (*find)(const char* name);
    // Whether another tool's MPI_Init or MPI_Finalize is under way.
    bool (*is_in_tool)();
    // The path of a shared library that wraps a recorded function, other than those two. Null if there is none.
    const char* (*wrapping_library)();
    // A line for the user now; and one for the summary, which says it once for all ranks.
    void (*tell)(const char* line);
    void (*report)(const char* line);
};

struct Wrappers {
    // A name that the wrappers need and the MPI lacks. If it is not null, nothing else may be used.
    const char* missing;
    // What is to be called in place of the MPI's function `next`, whose name is such as MPI_Send.
    void* (*wrap)(const char* name, void* next);
    // Around another tool's MPI_Init or MPI_Finalize.
    void (*enter_tool)();
    void (*leave_tool)();
};

}  // namespace weft::mpi

extern "C" WEFT_API void weft_mpi_attach(const weft::mpi::Front& front, weft::mpi::Wrappers& wrappers);

// Changes the arguments and the environment of the launcher that is starting. `library` is Weft's item in LD_PRELOAD.
extern "C" WEFT_API void weft_prepare_launcher(int count, char** arguments, const char* library, const char* notes);
