// The program and the libraries that frames lie in. Async-signal-safe.
#pragma once

#include <weft/record.h>

#include <climits>

#include "unwinder.hpp"

namespace weft::recorder {

// Whose code a frame is, where that decides whether a call path shows it.
enum class Owner : std::uint8_t { program, recorder, mpi_wrappers, mpi, openmp, c_library };

Owner owner_of(const StackFrame& frame);

// Records `object_loaded` for the frame's object, at `*ns` or, if that is null, now.
void record_object(const StackFrame& frame, weft_stream* stream, const std::uint64_t* ns,
                   std::span<char, PATH_MAX> scratch);

}  // namespace weft::recorder
