// Taking a stream id, and the search for a free one. Async-signal-safe.
#pragma once

#include <cstdint>

#include "system/posix.hpp"

namespace weft::writer {

// Creates the file of a stream. Returns 0, or EEXIST if the id is taken, or another errno value.
int claim_stream(const File& folder, std::uint64_t id) noexcept;

// Like claim_stream(), for any free id in the range for threads. It takes a number of steps that is logarithmic in the
// number of taken ones.
int claim_free_stream(const File& folder, std::uint64_t& id) noexcept;

}  // namespace weft::writer
