// The library that is preloaded or linked defines no MPI function. When an MPI is loaded, it changes that library's
// symbol table in memory, so that the loader gives out Weft's entries in place of the functions. So a program finds
// exactly the functions that its MPI has, however it looks for them, and other tools stay above Weft in the order that
// they had.
//
// This library gets into every process that a recorded command starts, so it needs nothing but the C library. It is at
// work before any constructor has run, so none of its variables may need one.

#include <unistd.h>
#include <weft/export.h>

#include <atomic>
#include <cerrno>

#include "libraries.hpp"
#include "process.hpp"
#include "recorder.hpp"
#include "tools.hpp"

// The _init of every shared library calls __gmon_start__ if anything defines it, which was meant for gprof. By then the
// loader has relocated all that it is loading, and has run none of their constructors. Unlike a wrapper of dlopen(),
// this leaves the loader its true caller, whose search path it uses. Unlike LD_AUDIT, it does not limit the
// thread-local storage of the program's libraries.
extern "C" void hear_of_object();
// NOLINTNEXTLINE(bugprone-reserved-identifier): the C library's start files choose the name.
extern "C" [[gnu::alias("hear_of_object")]] WEFT_API void __gmon_start__();

namespace weft::mpi {
namespace {

constinit std::atomic<std::uint64_t> objects_seen = 0;

// For slots that the loader has filled before their symbols were redirected.
void rebind(const Object& object) {
    Editor editor{object};
    object.for_each_reference([&](const char* name, Address& slot) {
        if (name[0] != 'M' && name[0] != 'P' && name[0] != 'm') return;
        Address entry = entry_in_place_of(slot);
        if (entry == 0) entry = bracket_in_place_of(name, slot);
        if (entry != 0) editor.set(slot, entry);
    });
}

// Looking at an object twice does no harm.
void take_in_objects_after(std::size_t old_count) {
    forget_unloaded_libraries();
    bool has_redirected = false;
    for_each_object(
        [&](const Object& object) {
            has_redirected |= redirect_if_mpi(object);
            has_redirected |= redirect_if_tool(object);
        },
        old_count);
    for_each_object(
        [&](const Object& object) {
            if (!bind_if_part_of_mpi(object) && has_redirected) rebind(object);
        },
        old_count);
}

void begin() {
    note_surroundings();
    // A program that is built for gprof has a __gmon_start__ of its own, which it calls directly.
    for_each_object([](const Object& object) {
        if (object.is_program()) Editor{object}.redirect("__gmon_start__", reinterpret_cast<Address>(hear_of_object));
    });
}

void before_constructors_of(Address caller) {
    const std::uint64_t loaded = objects_ever_loaded(), seen = objects_seen;
    if (loaded == seen) return;
    // New objects come last. Where a dlopen() has failed, they are fewer than this takes them to be.
    std::size_t count = 0, callers_place = 0;
    for_each_object([&](const Object& object) {
        if (object.contains(caller)) callers_place = count;
        ++count;
    });
    const std::size_t old_count = count - std::min<std::uint64_t>(count, loaded - seen);
    // A dlopen() holds the loader's lock while it initialises, but the start of the program does not. So if the caller
    // is an old object, the new ones are another thread's, and may not be relocated yet.
    if (callers_place < old_count) return;

    const int saved_errno = errno;
    objects_seen = loaded;
    if (seen == 0) begin();
    note_unloads();
    take_in_objects_after(old_count);
    errno = saved_errno;
}

// For a program whose own __gmon_start__ has taken the calls so far, and for a processor whose libraries make none.
[[gnu::constructor(101)]] void begin_at_the_latest() {
    before_constructors_of(reinterpret_cast<Address>(&objects_seen));
}

}  // namespace
}  // namespace weft::mpi

void hear_of_object() {
    using namespace weft::mpi;
    // A library that needs no C library may be initialised before that, which has yet to set the environment.
    if (objects_seen != 0 || environ != nullptr)
        before_constructors_of(reinterpret_cast<Address>(__builtin_return_address(0)));
}
