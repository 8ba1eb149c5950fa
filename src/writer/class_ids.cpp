#include "writer/class_ids.hpp"

#include <sys/mman.h>
#include <weft/core.h>

#include <new>

namespace weft::writer {

// Only the pages that are written take memory.
ClassIds::ClassIds(bool has_compact_headers)
    : tables_{static_cast<Tables*>(
          mmap(nullptr, sizeof(Tables), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))},
      is_compact_{has_compact_headers} {
    if (tables_ == MAP_FAILED) throw std::bad_alloc{};
}

void ClassIds::set(std::uint16_t index, std::uint16_t id) noexcept {
    __atomic_store_n(&tables_->all[index], id + 1, __ATOMIC_RELEASE);
    if (is_compact_ && id < WEFT_COMPACT_ESCAPE)
        __atomic_store_n(&tables_->compact[index], static_cast<std::uint8_t>(id + 1), __ATOMIC_RELEASE);
}

}  // namespace weft::writer
