// Finding the file of a stream, for the writer and for whoever writes in its place. Async-signal-safe.
#pragma once

#include <array>
#include <cstdint>

#include "system/posix.hpp"

namespace weft::spool {

// A write that a signal cuts short ends on a multiple of this, so packets do too.
inline constexpr std::size_t page_bytes = 4096;

// "stream-0000000007", and "stream-0000000007-0000000001" for the files of a flight recorder, which count from 1.
// Names sort as ids do, so Trace Compass and Babeltrace put equal times in the same order.
class StreamName {
public:
    explicit StreamName(std::uint64_t id, std::uint64_t file_number = 0) noexcept;
    const char* c_str() const noexcept { return text_.data(); }

private:
    std::array<char, 32> text_{};
};

struct TraceFolder {
    int base = AT_FDCWD;  // what `path` starts from
    const char* path = nullptr;
    const char* marker = nullptr;  // a path within the folder that exists only while the folder holds this trace

    // Fails with ENOENT if the trace is gone, even where another has taken its place.
    File open() const noexcept;
    // Fails with ESTALE if the file has been cut to less than `least_bytes`.
    File open_stream(const StreamName& name, std::uint64_t least_bytes) const noexcept;
};

}  // namespace weft::spool
