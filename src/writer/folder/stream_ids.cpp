#include "writer/folder/stream_ids.hpp"

#include <weft/trace.h>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "spool/stream_file.hpp"
#include "system/kernel.hpp"

namespace weft::writer {
namespace {

using spool::StreamName;

// Beyond this, an id is negative as the cpu_id that Trace Compass reads.
constexpr std::uint64_t id_limit = 2 * WEFT_FIRST_THREAD_STREAM;

// An id from `start` on that looks free: by doubling steps to any such id, then by halving back to the taken ones.
std::uint64_t find_free_id(const File& folder, std::uint64_t start) {
    const auto is_taken = [&](std::uint64_t id) {
        return kernel::faccessat(folder.descriptor(), StreamName{id}.c_str(), F_OK, 0) == 0;
    };
    std::uint64_t low = start;
    std::uint64_t high = start;
    for (std::uint64_t step = 1; high < id_limit && is_taken(high); step *= 2) {
        low = high + 1;
        high += step;
    }
    while (low < high) {
        const std::uint64_t middle = low + (high - low) / 2;
        if (is_taken(middle)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return high;
}

}  // namespace

int claim_stream(const File& folder, std::uint64_t id) noexcept {
    return File{folder, StreamName{id}.c_str(), O_WRONLY | O_CREAT | O_EXCL}.error();
}

int claim_free_stream(const File& folder, std::uint64_t& id) noexcept {
    if (folder.error() != 0) return folder.error();
    // Processes that start together find the same id. The losers scatter, more widely each time.
    std::uint64_t spread = 1;
    for (id = find_free_id(folder, WEFT_FIRST_THREAD_STREAM); id < id_limit; spread *= 2) {
        const int error = claim_stream(folder, id);
        if (error != EEXIST) return error;
        id = find_free_id(folder, id + 1 + clock_ns(CLOCK_MONOTONIC) / 64 % spread);
    }
    return ENOSPC;
}

}  // namespace weft::writer
