// The names of the recorded functions. The usual ones are written as a number of one byte.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace weft::mpi {

#define WEFT_CALL(name, ...) std::string_view{"MPI_" #name},
inline constexpr std::string_view names_of_calls[] = {
#include "calls.def"
};
#undef WEFT_CALL

// The forms for large counts do not all fit.
constexpr bool has_number(std::string_view name) { return !name.ends_with("_c"); }

inline constexpr auto numbered_names = [] {
    std::array<std::string_view, std::ranges::count_if(names_of_calls, has_number)> names;
    std::ranges::copy_if(names_of_calls, names.begin(), has_number);
    return names;
}();
static_assert(numbered_names.size() < UINT8_MAX);

struct Name {
    static constexpr std::uint8_t no_number = UINT8_MAX;

    // From a literal.
    static constexpr Name of_call(std::string_view text) {
        const auto found = std::ranges::find(numbered_names, text);
        return {text,
                found != numbered_names.end() ? static_cast<std::uint8_t>(found - numbered_names.begin()) : no_number};
    }

    std::string_view text;
    std::uint8_t number = no_number;
};

}  // namespace weft::mpi
