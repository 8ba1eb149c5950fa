#include "tools.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <utility>

#include "libraries.hpp"

namespace weft::mpi {
namespace {

struct Bracketed {
    const char* name;
    bool starts_mpi;
};

constexpr Bracketed bracketed[] = {
    {"MPI_Init", true},      {"MPI_Init_thread", true},      {"MPI_Finalize", false},
    {"PMPI_Init", true},     {"PMPI_Init_thread", true},     {"PMPI_Finalize", false},
    {"mpi_init_", true},     {"mpi_init_thread_", true},     {"mpi_finalize_", false},
    {"mpi_init_f08_", true}, {"mpi_init_thread_f08_", true}, {"mpi_finalize_f08_", false},
};

struct Bracket {
    const Bracketed* function = nullptr;  // null while the bracket is free
    Address original = 0, entry = 0;
    Object object;
};

// Enough for the bindings and several tools. The calls of any further one count as the program's.
constinit std::array<Bracket, 48> brackets;
constinit std::atomic<int> depth = 0;

// None of the functions has more than four parameters, and each ABI passes that many in registers.
[[gnu::noinline]] int call_within(const Bracket& bracket, Address a, Address b, Address c, Address d) {
    if (const Wrappers* wrappers = attached_wrappers(); depth++ == 0 && wrappers != nullptr) wrappers->enter_tool();
    const int result = pointer_at<int (*)(Address, Address, Address, Address)>(bracket.original)(a, b, c, d);
    if (--depth != 0) return result;
    const int saved_errno = errno;
    if (const Wrappers* wrappers = attached_wrappers()) wrappers->leave_tool();
    if (bracket.function->starts_mpi) explain_unseen_start(bracket.function->name, bracket.object);
    errno = saved_errno;
    return result;
}

template <std::size_t Which>
int enter_bracket(Address a, Address b, Address c, Address d) {
    return call_within(brackets[Which], a, b, c, d);
}

template <std::size_t... Which>
Address entry_of_bracket(std::size_t which, std::index_sequence<Which...> /*all*/) {
    return std::array{reinterpret_cast<Address>(enter_bracket<Which>)...}[which];
}

}  // namespace

bool redirect_if_tool(const Object& object) {
    // The program calls its own wrappers directly, and what they do is its own.
    if (object.is_program()) return false;
    bool has_any = false;
    Editor editor{object};
    for (const Bracketed& function : bracketed) {
        const Address original = object.find(function.name);
        if (!object.contains(original)) continue;
        // A library that is loaded again in the same place gets the bracket that it had.
        const auto bracket = std::ranges::find_if(brackets, [&](const Bracket& candidate) {
            return candidate.function == nullptr || (candidate.function == &function && candidate.original == original);
        });
        if (bracket == brackets.end()) break;
        const Address entry = entry_of_bracket(bracket - brackets.begin(), std::make_index_sequence<brackets.size()>{});
        *bracket = {&function, original, entry, object};
        editor.redirect(function.name, entry);
        has_any = true;
    }
    return has_any;
}

Address bracket_in_place_of(std::string_view name, Address function) {
    for (const Bracket& bracket : brackets) {
        if (bracket.function != nullptr && bracket.original == function && bracket.function->name == name)
            return bracket.entry;
    }
    return 0;
}

bool is_in_tool() { return depth != 0; }

bool wraps(const Object& object, const char* shifted_name) {
    // An MPI or a binding has the shifted name too.
    const auto has_only_plain = [&](const char* shifted) {
        return object.contains(object.find(shifted + 1)) && object.find(shifted) == 0;
    };
    std::array<char, 64> in_fortran{};
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
    *std::ranges::transform(std::string_view{shifted_name}, in_fortran.begin(), lower).out = '_';
    return has_only_plain(shifted_name) || has_only_plain(in_fortran.data());
}

}  // namespace weft::mpi
