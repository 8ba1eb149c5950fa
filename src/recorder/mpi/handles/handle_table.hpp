#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace weft::mpi {

// A map from MPI's handles to objects, by open addressing: a std::unordered_map would allocate for every request.
template <class Handle, class Value>
class HandleTable {
public:
    using Pointer = std::unique_ptr<Value>;

    bool empty() const { return count_ == 0; }

    // Returns what the handle had before, or null.
    Pointer put(Handle handle, Pointer value) {
        if (2 * count_ >= slots_.size()) grow();
        Slot& slot = slots_[find(handle)];
        if (!slot.value) ++count_;
        slot.handle = handle;
        return std::exchange(slot.value, std::move(value));
    }

    // Both give null if there is none.
    Value* get(Handle handle) const { return empty() ? nullptr : slots_[find(handle)].value.get(); }
    Pointer take(Handle handle) {
        if (empty()) return nullptr;
        std::size_t gap = find(handle);
        Pointer taken = std::move(slots_[gap].value);
        if (!taken) return nullptr;
        --count_;
        // An entry that had to pass the gap moves into it, or a search would stop short.
        for (std::size_t at = after(gap); slots_[at].value; at = after(at)) {
            if (((at - home(slots_[at].handle)) & mask()) < ((at - gap) & mask())) continue;
            slots_[gap] = std::move(slots_[at]);
            gap = at;
        }
        return taken;
    }

private:
    struct Slot {
        Handle handle{};
        Pointer value;
    };

    std::size_t mask() const { return slots_.size() - 1; }
    std::size_t after(std::size_t at) const { return (at + 1) & mask(); }
    std::size_t home(Handle handle) const { return (std::hash<Handle>{}(handle)*0x9E3779B97F4A7C15 >> 32) & mask(); }

    std::size_t find(Handle handle) const {
        std::size_t at = home(handle);
        while (slots_[at].value && slots_[at].handle != handle) at = after(at);
        return at;
    }

    [[gnu::noinline]] void grow() {
        for (Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.empty() ? 64 : 2 * slots_.size()))) {
            if (slot.value) slots_[find(slot.handle)] = std::move(slot);
        }
    }

    std::vector<Slot> slots_;  // a power of two, at most half of them full
    std::size_t count_ = 0;
};

}  // namespace weft::mpi
