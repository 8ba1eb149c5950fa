#pragma once

#include <mutex>

#include "../call.hpp"
#include "handle_table.hpp"

namespace weft::mpi {

// What is known of each window, file or partitioned send. Any thread may use it. An object stays where it is until it
// is taken, which MPI allows only when no other call uses its handle.
template <class Handle, class Value>
class Registry {
public:
    using Pointer = std::unique_ptr<Value>;

    void put(Handle handle, Pointer value) {
        const auto lock = lock_if_needed();
        table_.put(handle, std::move(value));
    }
    // Both give null for an unknown handle.
    Value* find(Handle handle) {
        const auto lock = lock_if_needed();
        return table_.get(handle);
    }
    Pointer take(Handle handle) {
        const auto lock = lock_if_needed();
        return table_.take(handle);
    }

private:
    std::unique_lock<std::mutex> lock_if_needed() {
        return has_concurrent_calls ? std::unique_lock{mutex_} : std::unique_lock<std::mutex>{};
    }

    std::mutex mutex_;
    HandleTable<Handle, Value> table_;
};

}  // namespace weft::mpi
