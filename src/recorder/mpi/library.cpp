#include "library.hpp"

namespace weft::mpi {

const char* bind_library(const Front& given) {
    front = given;
    const char* missing = nullptr;
    const auto bind = [&]<class Pointer>(Pointer& member, const char* name) {
        member = reinterpret_cast<Pointer>(front.find(name));
        if (member == nullptr) missing = name;
    };
#define WEFT_FUNCTION(name) bind(pmpi.name, "PMPI_" #name);
#define WEFT_VARIABLE(name) bind(pmpi.name, #name);
    WEFT_USED_FUNCTIONS(WEFT_FUNCTION)
    WEFT_USED_VARIABLES(WEFT_VARIABLE)
#undef WEFT_FUNCTION
#undef WEFT_VARIABLE
    return missing;
}

int copy_nothing(MPI_Comm /*comm*/, int /*key*/, void* /*extra*/, void* /*value*/, void* /*copy*/, int* is_copied) {
    *is_copied = 0;
    return MPI_SUCCESS;
}

}  // namespace weft::mpi
