#include "writer/window.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace weft::writer {
namespace {

// What one page table covers on x86-64, and a multiple of every system's page size.
constexpr std::size_t window_bytes = 2 << 20;

constexpr int access = PROT_READ | PROT_WRITE;

}  // namespace

Window::Window(void* memory, Place place) noexcept {
    if (memory == MAP_FAILED) return;
    memory_ = static_cast<unsigned char*>(memory);
    place_ = place;
    madvise(memory_, place_.bytes, MADV_DONTFORK);
}

Window::~Window() {
    if (memory_ != nullptr) munmap(memory_, place_.bytes);
}

Window Window::onto(const File& file, Place packet) noexcept {
    const std::uint64_t start = packet.offset / window_bytes * window_bytes;
    const Place place{start, std::max(window_bytes, static_cast<std::size_t>(packet.end() - start))};
    return {mmap(nullptr, place.bytes, access, MAP_SHARED, file.descriptor(), static_cast<off_t>(start)), place};
}

Window Window::instead_of(Place packet) noexcept {
    return {mmap(nullptr, packet.bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), packet};
}

}  // namespace weft::writer
