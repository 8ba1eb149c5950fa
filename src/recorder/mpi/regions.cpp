#include "regions.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "call.hpp"

namespace weft::mpi {
namespace {

struct Region {
    std::string_view name;
    std::size_t parameter_count;
};

#define WEFT_REGION(name, parameter_count) {#name, parameter_count},
constexpr Region regions[] = {
#include "regions.def"
};
#undef WEFT_REGION
constexpr std::size_t region_count = std::size(regions);

constinit std::array<void*, region_count> wrapped{};

// As in the front library, arguments are passed on as words. So the MPI's header need not declare the function.
template <std::size_t>
using Word = std::uintptr_t;

template <class... Words>
[[gnu::noinline]] int call_in_region(std::size_t index, Words... arguments) {
    const auto next = reinterpret_cast<int (*)(Words...)>(wrapped[index]);
    if (trace == nullptr) return next(arguments...);
    const InWrapper in_wrapper;
    Call call{Name{regions[index].name}};
    return call.returned(next(arguments...));
}

template <std::size_t Index, std::size_t... Position>
int region_wrapper(Word<Position>... arguments) {
    return call_in_region(Index, arguments...);
}

template <std::size_t Index, std::size_t... Position>
constexpr auto region_wrapper_with(std::index_sequence<Position...> /*parameters*/) -> int (*)(Word<Position>...) {
    return region_wrapper<Index, Position...>;
}

template <std::size_t... Index>
void* region_wrapper_at(std::size_t index, std::index_sequence<Index...> /*all*/) {
    static void* const wrappers[] = {reinterpret_cast<void*>(
        region_wrapper_with<Index>(std::make_index_sequence<regions[Index].parameter_count>{}))...};
    return wrappers[index];
}

}  // namespace

void* wrap_in_region(const char* name, void* next) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(regions, std::string_view{name}, &Region::name) - regions);
    wrapped[index] = next;
    return region_wrapper_at(index, std::make_index_sequence<region_count>{});
}

}  // namespace weft::mpi
