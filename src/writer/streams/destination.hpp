#pragma once

#include <weft/schema.hpp>

#include <array>
#include <string>

#include "spool/stream_file.hpp"
#include "writer/classes.hpp"

namespace weft::writer {

using spool::page_bytes;

// What all streams of a trace have in common in one process.
struct Destination {
    std::string folder;
    std::string marker;  // see SharedFolder::marker()
    Uuid uuid{};
    std::size_t head_bytes = 0;
    std::array<char, page_bytes - fixed_head_bytes> rest_of_page{};  // the caller's packet context, then zeros
    bool is_buffered = false;
    bool leaves_spare_bytes = false;
    std::uint64_t max_stream_bytes = 0;  // 0 is no limit
    bool overwrites = false;

    // Valid as long as this is.
    spool::TraceFolder files() const noexcept { return {.path = folder.c_str(), .marker = marker.c_str()}; }
};

// On a copy-on-write file system, a store into a mapped page can need new space, and raises SIGBUS without it. So a
// mapped trace stops growing while this much is free, which must last for rewriting the open packets of all streams.
inline constexpr std::uint64_t spare_bytes = 1 << 30;

}  // namespace weft::writer
