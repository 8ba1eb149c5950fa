#include "writer/stream_names.hpp"

#include <weft/trace.h>

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

namespace weft::writer {
namespace {

// Beyond this, an id is negative as the cpu_id that Trace Compass reads.
constexpr std::uint64_t id_limit = 2 * WEFT_FIRST_THREAD_STREAM;

char* put_number(char* at, std::uint64_t number) {
    constexpr int digits = 10;
    *at++ = '-';
    for (int i = digits - 1; i >= 0; --i, number /= 10) at[i] = static_cast<char>('0' + number % 10);
    return at + digits;
}

// An id from `start` on that looks free: by doubling steps to any such id, then by halving back to the taken ones.
std::uint64_t find_free_id(const File& folder, std::uint64_t start) {
    const auto is_taken = [&](std::uint64_t id) {
        return faccessat(folder.descriptor(), StreamName{id}.c_str(), F_OK, 0) == 0;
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

StreamName::StreamName(std::uint64_t id, std::uint64_t file_number) noexcept {
    constexpr std::string_view prefix = "stream";
    char* at = put_number(std::copy(prefix.begin(), prefix.end(), text_.data()), id);
    if (file_number != 0) put_number(at, file_number);
}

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
