#include "writer/streams/window.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "system/kernel.hpp"

namespace weft::writer {
namespace {

// Both are multiples of every system's page size. The large one is what a page table covers on x86-64. Thousands of
// streams with a few events each would waste gigabytes of address space with that.
constexpr std::size_t small_window_bytes = 64 << 10, large_window_bytes = 2 << 20;

constexpr int access = PROT_READ | PROT_WRITE;

}  // namespace

Window::Window(void* memory, Place place) noexcept {
    if (memory == MAP_FAILED) return;
    memory_ = static_cast<unsigned char*>(memory);
    place_ = place;
}

Window::~Window() {
    if (memory_ != nullptr) kernel::munmap(memory_, place_.bytes);
}

Window Window::onto(const File& file, Place packet) noexcept {
    const std::size_t window_bytes = packet.end() <= small_window_bytes ? small_window_bytes : large_window_bytes;
    const std::uint64_t start = packet.offset / window_bytes * window_bytes;
    const Place place{start, std::max(window_bytes, static_cast<std::size_t>(packet.end() - start))};
    void* memory = kernel::mmap(nullptr, place.bytes, access, MAP_SHARED, file.descriptor(), static_cast<off_t>(start));
    if (memory != MAP_FAILED) kernel::madvise(memory, place.bytes, MADV_DONTFORK);
    return {memory, place};
}

Window Window::scratch(std::size_t bytes) noexcept {
    return {kernel::mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), {0, bytes}};
}

}  // namespace weft::writer
