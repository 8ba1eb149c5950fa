#include "libraries.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "../installation.hpp"
#include "process.hpp"
#include "recorder.hpp"
#include "tools.hpp"

namespace weft::mpi {
namespace {

struct Function {
    std::string_view shifted_name;  // PMPI_Send, from a literal
    std::size_t parameter_count;
    bool needs_init;  // some of the others may be called before MPI_Init

    constexpr std::string_view name() const { return {shifted_name.data() + 1, shifted_name.size() - 1}; }
};

#define WEFT_CALL(name, parameter_count, ...) {"PMPI_" #name, parameter_count, true},
#define WEFT_REGION(name, parameter_count) {"P" #name, parameter_count, false},
constexpr Function functions[] = {
#include "../mpi/calls.def"
#include "../mpi/regions.def"
};
#undef WEFT_CALL
#undef WEFT_REGION
constexpr std::size_t function_count = std::size(functions);

// Takes either of the function's names. Gives `function_count` if it is not recorded.
constexpr std::size_t index_of(std::string_view name) {
    if (name.starts_with('P')) name.remove_prefix(1);
    if (!name.starts_with("MPI")) return function_count;
    return std::ranges::find(functions, name, &Function::name) - functions;
}

constexpr std::size_t init = index_of("MPI_Init"), init_thread = index_of("MPI_Init_thread");

struct Library {
    struct Route {
        Address entry = 0;
        // The MPI's PMPI_ and MPI_ function, which are as a rule one. All three are 0 if it lacks that.
        Address original = 0, alias = 0;
    };

    bool is_loaded() const { return routes[init].entry != 0; }

    Object object;
    Text wrappers_path;
    std::array<Route, function_count> routes;
    std::array<std::atomic<Address>, function_count> targets{};  // of the entries; 0 before the first call
};

// An interpreter's modules may each bring their own MPI, though only one is started.
constinit std::array<Library, 4> libraries;
constinit std::atomic<Library*> started = nullptr;
constinit Wrappers loaded_wrappers{};
constinit std::atomic<bool> is_attached = false;

// A family is known by a symbol that its header makes programs refer to, and within it the number of the soname counts
// the changes of the ABI. Of any other MPI, only the very build is known. FindMpis.cmake makes the same names.
Text wrappers_path(const Object& mpi) {
    std::string_view version = mpi.soname();
    if (const std::size_t dot = version.rfind(".so."); dot != version.npos) version.remove_prefix(dot + 4);
    if (mpi.find("ompi_mpi_comm_world") != 0) return module_path({wrappers_prefix, "openmpi-", version});
    if (mpi.find("MPIR_Dup_fn") != 0) return module_path({wrappers_prefix, "mpich-", version});
    return module_path({wrappers_prefix, mpi.soname(), "-"}).append_hex(mpi.find("PMPI_Init") - mpi.base());
}

// The calls of a program to an MPI within it do not pass the loader. An address elsewhere has been redirected.
bool is_untouched_mpi(const Object& object) {
    return !object.is_program() && object.contains(object.find("PMPI_Init"));
}

bool has_wrappers(const Object& mpi) { return access(wrappers_path(mpi).c_str(), F_OK) == 0; }

// A variable that the program refers to has been copied into it, and the MPI uses that copy.
void* find_in_started(const char* name) {
    const Library& library = *started;
    if (const std::size_t index = index_of(name); index != function_count)
        return pointer_at<void*>(library.routes[index].original);
    Address address = library.object.find(name);
    if (address == 0 || std::string_view{name}.starts_with("PMPI_")) return pointer_at<void*>(address);
    for_each_object([&](const Object& object) {
        if (const Address copy = object.is_program() ? object.find(name) : 0) address = copy;
    });
    return pointer_at<void*>(address);
}

const char* wrapping_library() {
    const char* path = nullptr;
    for_each_object([&](const Object& object) {
        const auto is_wrapped = [&](const Function& function) { return wraps(object, function.shifted_name.data()); };
        if (path == nullptr && !object.is_program() && std::ranges::any_of(functions, is_wrapped)) path = object.path();
    });
    return path;
}

constexpr Front front{find_in_started, is_in_tool, wrapping_library, [](const char* line) { tell({line}); },
                      [](const char* line) { report(note::warning, {line}); }};

bool load_wrappers(const Library& library) {
    const Object& mpi = library.object;
    // The wrappers keep its addresses for good.
    dlopen(mpi.path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (load_recorder() == nullptr) return false;
    void* module = dlopen(library.wrappers_path.c_str(), RTLD_NOW);
    void* attach = module != nullptr ? dlsym(module, "weft_mpi_attach") : nullptr;
    if (attach == nullptr) {
        report(note::warning, {"the wrappers for ", mpi.path(), " do not load: ", dlerror()});
        return false;
    }
    reinterpret_cast<decltype(&weft_mpi_attach)>(attach)(front, loaded_wrappers);
    if (loaded_wrappers.missing == nullptr) return true;
    report(note::unknown_mpi, {"the program's MPI is ", mpi.path(), ", which lacks ", loaded_wrappers.missing});
    return false;
}

void start(Library& library) {
    Library* none = nullptr;
    const bool is_first = started.compare_exchange_strong(none, &library);
    if (!is_first) report(note::warning, {"a process has started a second MPI, ", library.object.path(), ", untraced"});
    const bool is_recorded = is_first && load_wrappers(library);
    for (std::size_t i = 0; i < function_count; ++i) {
        void* target = pointer_at<void*>(library.routes[i].original);
        if (is_recorded && target != nullptr) target = loaded_wrappers.wrap(functions[i].name().data(), target);
        library.targets[i] = reinterpret_cast<Address>(target);
    }
    if (is_recorded) is_attached = true;
}

[[gnu::noinline]] Address first_target(Library& library, std::size_t index) {
    const int saved_errno = errno;
    if (index == init || index == init_thread) {
        start(library);
    } else {
        Address unset = 0;
        library.targets[index].compare_exchange_strong(unset, library.routes[index].original);
        if (functions[index].needs_init && index != index_of("MPI_Abort"))
            report(note::warning, {"calls without MPI_Init, as with MPI sessions or OpenSHMEM, are not traced"});
    }
    errno = saved_errno;
    return library.targets[index];
}

// Every parameter of these functions is an integer or a pointer, which 64-bit ABIs all pass as one word.
template <std::size_t>
using Word = std::uintptr_t;

// Apart from the entry, which then has no registers to save, and is no more than a jump.
template <class... Arguments>
struct FirstCall {
    [[gnu::cold, gnu::noinline]] static int make(Arguments... arguments, Library& library, std::size_t index) {
        return pointer_at<int (*)(Arguments...)>(first_target(library, index))(arguments...);
    }
};

template <std::size_t Which, std::size_t Index, std::size_t... Position>
int entry(Word<Position>... arguments) {
    const Address target = libraries[Which].targets[Index].load(std::memory_order_acquire);
    if (target == 0) return FirstCall<Word<Position>...>::make(arguments..., libraries[Which], Index);
    return pointer_at<int (*)(Word<Position>...)>(target)(arguments...);
}

template <std::size_t Which, std::size_t Index, std::size_t... Position>
Address entry_with(std::index_sequence<Position...> /*parameters*/) {
    int (*const function)(Word<Position>...) = entry<Which, Index, Position...>;
    return reinterpret_cast<Address>(function);
}

using Entries = std::array<Address, function_count>;

template <std::size_t Which, std::size_t... Index>
Entries entries_with(std::index_sequence<Index...> /*functions*/) {
    return {entry_with<Which, Index>(std::make_index_sequence<functions[Index].parameter_count>{})...};
}

template <std::size_t Which = 0>
Entries entries_of(const Library& library) {
    if constexpr (Which + 1 < libraries.size()) {
        if (&library != &libraries[Which]) return entries_of<Which + 1>(library);
    }
    return entries_with<Which>(std::make_index_sequence<function_count>{});
}

bool has_unknown_abi(const Object& mpi) {
    const auto is_redirected = [&](const Library& library) { return library.is_loaded() && library.object == mpi; };
    return std::ranges::none_of(libraries, is_redirected) && !has_wrappers(mpi);
}

// Open MPI's plugin mca_io_romio.so defines mca_io_romio_component, by which Open MPI loads it.
bool is_plugin(const Object& object) {
    std::string_view name = last_part(object.path());
    if (name.starts_with("libmca_common_") || name.starts_with("liboshmem.")) return true;
    if (!name.starts_with("mca_") || !name.ends_with(".so")) return false;
    name.remove_suffix(std::strlen(".so"));
    return object.find(Text{name, "_component"}.c_str()) != 0;
}

// Not every plugin names its MPI, but only one that has been started loads any.
bool is_part_of(const Library& library, const Object& object) {
    return object == library.object ||
           (is_plugin(object) && (&library == started || object.needs(library.object.soname())));
}

}  // namespace

void forget_unloaded_libraries() {
    for (Library& library : libraries) {
        if (!library.is_loaded() || &library == started) continue;
        bool is_there = false;
        for_each_object(
            [&](const Object& object) { is_there |= object.find("PMPI_Init") == library.routes[init].entry; });
        if (!is_there) library.routes = {};
    }
}

bool redirect_if_mpi(const Object& object) {
    if (!is_untouched_mpi(object) || !has_wrappers(object)) return false;
    const auto library = std::ranges::find(libraries, false, &Library::is_loaded);
    if (library == libraries.end()) {
        report(note::hint, {"a process has too many MPI libraries to trace ", object.path(), " as well"});
        return false;
    }
    library->object = object;
    library->wrappers_path = wrappers_path(object);
    const Entries entries = entries_of(*library);
    Editor editor{object};
    for (std::size_t i = 0; i < function_count; ++i) {
        const Function& function = functions[i];
        const Address original = object.find(function.shifted_name.data());
        if (original == 0) continue;
        library->routes[i] = {entries[i], original, object.find(function.name().data())};
        library->targets[i] = 0;
        editor.redirect(function.shifted_name.data(), entries[i]);
        editor.redirect(function.name().data(), entries[i]);
    }
    // The symbols share their pages, so a refusal leaves all of them as they were.
    if (editor.was_refused()) library->routes = {};
    return !editor.was_refused();
}

Address entry_in_place_of(Address function) {
    for (const Library& library : libraries) {
        if (!library.is_loaded() || !library.object.contains(function)) continue;
        for (const Library::Route& route : library.routes) {
            if (function == route.original || function == route.alias) return route.entry;
        }
    }
    return 0;
}

bool bind_if_part_of_mpi(const Object& object) {
    const auto library = std::ranges::find_if(
        libraries, [&](const Library& candidate) { return candidate.is_loaded() && is_part_of(candidate, object); });
    if (library == libraries.end()) return false;
    Editor editor{object};
    object.for_each_reference([&](const char* name, Address& slot) {
        const std::size_t index = index_of(name);
        if (index != function_count && library->routes[index].original != 0)
            editor.set(slot, library->routes[index].original);
    });
    return true;
}

const Wrappers* attached_wrappers() { return is_attached ? &loaded_wrappers : nullptr; }

void explain_unseen_start(const char* function, const Object& starter) {
    if (started != nullptr) return;
    // A tool may have the MPI's names too, and then comes before it.
    Object mpi;
    for_each_object([&](const Object& object) {
        if (!object.is_program() && object.find("PMPI_Init") != 0) mpi = object;
    });
    if (mpi == Object{}) {
        report(note::warning, {"calls to ", starter.path(), " escape, since it lacks MPI's profiling interface"});
    } else if (has_unknown_abi(mpi)) {
        report(note::unknown_mpi, {"the program's MPI is ", mpi.path(), ", and Weft was not built for that one"});
    } else {
        report(note::hint, {"the ", function, " of ", starter.path(), " has not called the PMPI_Init of ", mpi.path()});
    }
}

}  // namespace weft::mpi
