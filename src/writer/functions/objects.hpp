// The program and its libraries. No lock guards what is known of them, since a hook may run under any lock of the
// program's or the loader's. Nothing here throws.
#pragma once

#include <weft/trace.h>

#include <cstdint>

namespace weft::functions {

// Asks the loader what is there now.
void survey_objects() noexcept;

// Records `object_loaded` for those that the trace lacks.
void list_objects(weft_trace* trace) noexcept;

// For another trace; and for the child of a fork(), which is another process to a reader.
void forget_listing() noexcept;

struct Identity {
    const void* object = nullptr;  // differs for another function at the same address
    bool is_included = true;
};

// Sees to it that the trace lists the function's object. Only for one that is not known yet does this ask the loader,
// whose lock another thread may have held at a fork(), or allocate.
Identity identify(std::uintptr_t function, weft_trace* trace) noexcept;

}  // namespace weft::functions
