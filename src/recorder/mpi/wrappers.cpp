// Makes a wrapper of each row of the table, with the types that this MPI's header gives the function.

#include <weft/rank.h>

#include <algorithm>
#include <string_view>

#include "behaviours/completion.hpp"
#include "behaviours/files.hpp"
#include "behaviours/management.hpp"
#include "behaviours/one_sided.hpp"
#include "behaviours/partitioned.hpp"
#include "mpi4.hpp"
#include "regions.hpp"

namespace weft::mpi {
namespace {

// Each of these is compiled as one function, in which its name is a constant. For all, that would take too long.
constexpr std::string_view frequent[] = {"MPI_Send",    "MPI_Isend", "MPI_Recv",    "MPI_Irecv", "MPI_Wait",
                                         "MPI_Waitall", "MPI_Test",  "MPI_Testany", "MPI_Iprobe"};

template <const char* Text, std::size_t Count, class Behaviour, class Function>
struct Wrapper;

template <const char* Text, std::size_t Count, class Behaviour, class... Parameters>
struct Wrapper<Text, Count, Behaviour, int(Parameters...)> {
    static_assert(sizeof...(Parameters) == Count, "the front library would pass on another number of arguments");

    static void* around(void* function) {
        next = reinterpret_cast<decltype(next)>(function);
        if constexpr (std::ranges::count(frequent, std::string_view{Text}) != 0) {
            return reinterpret_cast<void*>(&flat_call);
        } else {
            return reinterpret_cast<void*>(&call);
        }
    }

    [[gnu::flatten]] static int flat_call(Parameters... arguments) { return call(arguments...); }

    static int call(Parameters... arguments) {
        constexpr bool changes_session = std::is_same_v<Behaviour, Init> || std::is_same_v<Behaviour, Finalize>;
        if (trace == nullptr && !changes_session) return next(arguments...);
        const InWrapper in_wrapper;
        constexpr Name name = Name::of_call(Text);
        return Behaviour::run(name, next, arguments...);
    }

    static inline int (*next)(Parameters...) = nullptr;
};

// MPI_Pcontrol, whose further arguments are only for tools.
template <const char* Text, std::size_t Count, class Behaviour>
struct Wrapper<Text, Count, Behaviour, int(int, ...)> {
    static void* around(void* function) {
        variadic = reinterpret_cast<decltype(variadic)>(function);
        int (*const fixed)(int) = [](int level) { return variadic(level); };
        return Wrapper<Text, Count, Behaviour, int(int)>::around(reinterpret_cast<void*>(fixed));
    }

    static inline int (*variadic)(int, ...) = nullptr;
};

#define WEFT_CALL(name, ...) constexpr char name_of_##name[] = "MPI_" #name;
#include "calls.def"
#undef WEFT_CALL

struct Row {
    std::string_view name;
    void* (*around)(void* function);
};

#define WEFT_CALL(name, count, ...) \
    {name_of_##name, Wrapper<name_of_##name, count, __VA_ARGS__, decltype(PMPI_##name)>::around},
constexpr Row rows[] = {
#include "calls.def"
};

void* wrap(const char* name, void* next) {
    const Row* row = std::ranges::find(rows, std::string_view{name}, &Row::name);
    return row != std::end(rows) ? row->around(next) : wrap_in_region(name, next);
}

}  // namespace
}  // namespace weft::mpi

void weft_mpi_attach(const weft::mpi::Front& front, weft::mpi::Wrappers& wrappers) {
    wrappers = {weft::mpi::bind_library(front), weft::mpi::wrap, weft::mpi::enter_tool, weft::mpi::leave_tool};
}
