// The memory for the open packets of one process's buffered streams in one trace.
#pragma once

#include <array>
#include <mutex>
#include <string>

#include "spool/segment.hpp"

namespace weft::writer {

// It takes slots from segments, each of which has a keeper. The first segment is made when a stream needs it, and each
// further segment is four times as large. All members but the constructor are async-signal-safe, and run under
// Uninterrupted.
class Spool {
public:
    // The texts of `folder` must last.
    Spool(const spool::TraceFolder& folder, const std::string& uuid, std::uint32_t flush_interval_ms);

    // Null if there is no memory.
    spool::Slot* take(std::size_t packet_bytes) noexcept;
    void give_back(spool::Slot& slot) noexcept;
    static bool is_right_size(const spool::Slot& slot, std::size_t packet_bytes) noexcept;

    // The more streams there are, the smaller are their packets, so that all fit into a bounded memory.
    std::size_t fair_packet_bytes() const noexcept;

    bool is_in_use() const noexcept { return taken_ != 0; }

    // Why a segment has no keeper: an errno value, or 0 if all have one.
    int keeper_error() const noexcept { return keeper_error_; }
    const std::string& keeper() const noexcept { return keeper_; }

    // Lets go of the segments if no slot is taken, which ends their keepers.
    void close_if_unused() noexcept;
    // At exit, once the packets are written: nothing stays behind then, even if the keepers are killed.
    void remove_names() noexcept;

    // To be held across fork(). A child that inherited a segment's descriptor would keep its writer's lock.
    static std::mutex& mutex() noexcept;
    void leave_to_parent() noexcept;

private:
    spool::Slot* add_slot(std::size_t capacity_bytes) noexcept;
    spool::Segment make_shared_segment(std::size_t bytes) noexcept;
    void give_name(const spool::Segment& segment, const char* path) const noexcept;
    void start_afresh() noexcept;

    const spool::TraceFolder folder_;
    const std::string name_start_, keeper_;
    const std::uint32_t flush_interval_ms_;

    std::array<spool::Segment, 12> segments_;
    std::size_t segment_count_ = 0;
    std::array<spool::Slot*, 32> free_{};  // lists, by the logarithm of the capacity
    std::atomic<std::size_t> taken_ = 0;
    std::atomic<int> keeper_error_ = 0;
};

}  // namespace weft::writer
