// The names of stream files, and the search for a free one. Async-signal-safe.
#pragma once

#include <array>
#include <cstdint>

#include "system/posix.hpp"

namespace weft::writer {

// "stream-0000000007", and "stream-0000000007-0000000001" for the files of a flight recorder, which count from 1.
// Names sort as ids do, so Trace Compass and Babeltrace put equal times in the same order.
class StreamName {
public:
    explicit StreamName(std::uint64_t id, std::uint64_t file_number = 0) noexcept;
    const char* c_str() const noexcept { return text_.data(); }

private:
    std::array<char, 32> text_{};
};

// Creates the file of a stream. Returns 0, or EEXIST if the id is taken, or another errno value.
int claim_stream(const File& folder, std::uint64_t id) noexcept;

// The same for some free id of a thread, in a number of steps that is logarithmic in the number of taken ones.
int claim_free_stream(const File& folder, std::uint64_t& id) noexcept;

}  // namespace weft::writer
