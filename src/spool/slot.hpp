// The open packet of a buffered stream. Async-signal-safe; a result of type int is 0 or an errno value.
#pragma once

#include <weft/core.h>

#include <pthread.h>

#include "spool/stream_file.hpp"

namespace weft::spool {

// It lies in a Segment, with the packet's memory right after it. The writer stores events there without a lock. All
// else takes the slot's mutex, and leaves a state from which another process can go on if this one is killed.
class alignas(64) Slot {
public:
    explicit Slot(std::size_t capacity_bytes) noexcept;

    std::size_t capacity_bytes() const noexcept { return capacity_bytes_; }
    weft_packet* packet() noexcept { return reinterpret_cast<weft_packet*>(this + 1); }

    // From now on this stands for the packet at `offset_bytes`. The file has the events that `head` counts, so they
    // need not be in memory. The next write_out() marks the packet as unfinished.
    void hold(const weft_packet& head, std::uint64_t file_number, std::uint64_t offset_bytes) noexcept;
    void let_go() noexcept;

    // Brings the file up to date. The writer may be recording meanwhile.
    int write_out(const TraceFolder& folder) noexcept;

    // The same, and takes the mark off the packet. The deadline is for getting the mutex.
    int finish(const TraceFolder& folder, const timespec* deadline = nullptr) noexcept;

    // Only the writer's process has a use for this.
    Slot* next_free = nullptr;

private:
    int write_changes(const TraceFolder& folder) noexcept;

    pthread_mutex_t mutex_{};
    const std::uint64_t capacity_bytes_;
    std::atomic<bool> is_held_ = false;
    bool is_finished_ = false;
    std::uint64_t file_number_ = 0, offset_bytes_ = 0;
    weft_packet written_{};  // the head as the file has it
};

}  // namespace weft::spool
