// The MPIs of the tests: Debian's openmpi and mpich, and conda-forge's openmpi5 and mpich4.
#pragma once

#include <string>

namespace weft::test {

// Has a folder for each, with its mpirun, mpicc and mpifort. Debian's have the test programs too, and the others a
// python with mpi4py.
inline const std::string programs = WEFT_BINARY_DIR "/tests/mpi";

// A program that is there only if the MPI is.
inline std::string launcher_of(const std::string& mpi) {
    const bool is_newer = mpi == "openmpi5" || mpi == "mpich4";
    return is_newer ? WEFT_CACHE_DIR "/" + mpi + "/bin/mpirun" : programs + "/" + mpi + "/mpirun";
}

inline const std::string before_foreign_program =
    *WEFT_SANITIZER_RUNTIME != '\0' ? "env LD_PRELOAD=" WEFT_SANITIZER_RUNTIME : "";

}  // namespace weft::test
