#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <utility>

namespace weft::reader {

// One block of memory for all the windows of a merge. A large one asks for huge pages: with a thousand streams each
// event is on another page than the last, and a prefetch that misses the TLB comes too late.
class Arena {
public:
    explicit Arena(std::size_t bytes) {
        constexpr std::size_t huge_page_bytes = 2 << 20;
        const bool is_large = bytes >= 2 * huge_page_bytes;
        std::size_t room = bytes + (is_large ? huge_page_bytes : 0);
        block_ = std::make_unique_for_overwrite<char[]>(room);
        void* start = block_.get();
        if (is_large) madvise(std::align(huge_page_bytes, bytes, start, room), bytes, MADV_HUGEPAGE);
        next_ = static_cast<char*>(start);
    }

    // The pieces must not add up to more than the whole. They last as long as the arena.
    char* take(std::size_t bytes) { return std::exchange(next_, next_ + bytes); }

private:
    std::unique_ptr<char[]> block_;
    char* next_ = nullptr;
};

}  // namespace weft::reader
