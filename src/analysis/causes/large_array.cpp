#include "analysis/causes/large_array.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "support/unnamed_file.hpp"

namespace weft::analysis {
namespace {

// A small job is quicker without huge pages, which a virtual machine's host often has to find first.
constexpr std::size_t small_mappings = 32, small_mapping_bytes = std::size_t{1} << 20,
                      mapping_bytes = std::size_t{16} << 20;

constexpr std::string_view file_contents = "the calls of so large a job";

}  // namespace

BlockStore::~BlockStore() {
    for (const Mapping& mapping : mappings_) munmap(mapping.start, mapping.bytes);
    if (descriptor_ >= 0) close(descriptor_);
}

void* BlockStore::allocate(std::size_t bytes) {
    if (mappings_.empty() || used_bytes_ + bytes > mappings_.back().bytes) {
        const std::size_t wanted = mappings_.size() < small_mappings ? small_mapping_bytes : mapping_bytes;
        mappings_.reserve(mappings_.size() + 1);
        mappings_.push_back(wanted <= free_bytes_ ? map_memory(wanted) : map_file(wanted));
        used_bytes_ = 0;
    }
    used_bytes_ += bytes;
    return mappings_.back().start + used_bytes_ - bytes;
}

BlockStore::Mapping BlockStore::map_memory(std::size_t bytes) {
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (bytes == mapping_bytes ? 0 : MAP_POPULATE), -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc{};
    if (bytes == mapping_bytes) madvise(start, bytes, MADV_HUGEPAGE);
    free_bytes_ -= bytes;
    return {static_cast<std::byte*>(start), bytes, false};
}

BlockStore::Mapping BlockStore::map_file(std::size_t bytes) {
    if (descriptor_ < 0) descriptor_ = open_unnamed_file(file_contents);
    // Without this, a full disk would be a SIGBUS.
    const auto offset = static_cast<off_t>(file_bytes_);
    if (const int error = posix_fallocate(descriptor_, offset, static_cast<off_t>(bytes)))
        fail_for_unnamed_file(error, file_contents);
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset);
    if (start == MAP_FAILED) fail_for_unnamed_file(errno, file_contents);
    file_bytes_ += bytes;
    return {static_cast<std::byte*>(start), bytes, true};
}

void BlockStore::release_pages() const {
    constexpr std::size_t most_resident_bytes = std::size_t{64} << 20;
    if (descriptor_ < 0) return;
    std::size_t pages = 0, resident = 0, of_files = 0;
    if (std::ifstream{"/proc/self/statm"} >> pages >> resident >> of_files &&
        of_files * getpagesize() < most_resident_bytes)
        return;
    for (const Mapping& mapping : mappings_) {
        if (mapping.is_of_file) madvise(mapping.start, mapping.bytes, MADV_DONTNEED);
    }
}

}  // namespace weft::analysis
