// Where reading stopped in traces that are still being written.
#pragma once

#include <weft/problem.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "reader/source/files.hpp"

namespace weft::reader {

// The start of the next event to deliver. Its packet may have grown since, so the head is read again.
struct Bookmark {
    std::uint64_t packet_offset_bytes = 0;
    std::uint64_t position_bits = 0;  // 0 for the packet's first event
    std::uint64_t clock = 0;
    bool is_stalled = false;    // the event there could not be decoded yet
    bool expects_more = false;  // an event is waiting, or this is the stream's newest file
};

using StreamKey = std::pair<std::uint64_t, std::optional<std::uint64_t>>;  // the class's id, and the stream's

struct FileBookmarks {
    std::string path;
    std::string opening;  // what its first packet is known by, to tell when it has been replaced or written anew
    std::map<StreamKey, Bookmark> by_stream;
};

// By identity rather than by path, since tracers rename what they have finished.
using Bookmarks = std::map<FileIdentity, FileBookmarks>;

// What a flight recorder does to a reader that lags behind it.
inline Problem file_has_gone(const std::string& path) {
    return {.severity = Severity::warning,
            .cause = Cause::unreadable_file,
            .file = path,
            .message = "this file has gone, perhaps before its last events were shown"};
}

}  // namespace weft::reader
