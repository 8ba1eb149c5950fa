// Makes a wrapper of each row of the table, with the types that this MPI's header gives the function.

#include <string_view>

#include "completion.hpp"
#include "management.hpp"

namespace weft::mpi {
namespace {

template <const char* Name, std::size_t Count, class Behaviour, class Function>
struct Wrapper;

template <const char* Name, std::size_t Count, class Behaviour, class... Parameters>
struct Wrapper<Name, Count, Behaviour, int(Parameters...)> {
    static_assert(sizeof...(Parameters) == Count, "front.c would pass on another number of arguments");

    static int call(int (*next)(Parameters...), Parameters... arguments) {
        if (trace == nullptr && !std::is_same_v<Behaviour, Init>) return next(arguments...);
        return Behaviour::run(Name, next, arguments...);
    }
};

#if MPI_VERSION >= 4
#define WEFT_CALL_4 WEFT_CALL
#else
#define WEFT_CALL_4(...)
#endif

#define WEFT_CALL(name, ...) constexpr char name_of_##name[] = "MPI_" #name;
#include "calls.def"
#undef WEFT_CALL

struct Row {
    std::string_view name;
    void* wrapper;
};

#define WEFT_CALL(name, count, ...) \
    {name_of_##name,                \
     reinterpret_cast<void*>(&Wrapper<name_of_##name, count, __VA_ARGS__, decltype(PMPI_##name)>::call)},
const Row rows[] = {
#include "calls.def"
};

}  // namespace
}  // namespace weft::mpi

// For front.c. Null if this MPI has no such function.
extern "C" WEFT_API void* weft_mpi_wrapper(const char* name) {
    for (const weft::mpi::Row& row : weft::mpi::rows) {
        if (row.name == name) return row.wrapper;
    }
    return nullptr;
}
