// What a thread knows of the functions that it has called. All of it is async-signal-safe.
#pragma once

#include <weft/trace.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace weft::functions {

// A function only ever goes from traced to counted, so its counted frames are the innermost, and are left first.
struct Function {
    enum class Treatment : std::uint8_t { traced, counted, excluded };

    // For one that is traced. It is counted from when a round of its calls proves it tiny and frequent.
    void note_entry(std::uint64_t ns);
    void note_exit(std::uint64_t ns);

    std::uintptr_t address = 0;
    Function* next_in_bucket = nullptr;
    std::uint64_t generation = 0;  // in which it was last identified
    Treatment treatment = Treatment::traced;
    std::uint32_t counted_frames = 0, traced_frames = 0;  // that are open
    std::uint32_t round_calls = 0;
    // Only its thread raises `count`, but any may record it.
    std::atomic<std::uint64_t> count = 0, recorded_count = 0;
    std::uint64_t due_count = 0;  // at which it is recorded next

    std::uint64_t round_start_ns = 0, round_inside_ns = 0, last_event_ns = 0;
    const void* object = nullptr;
    std::uint64_t session = 0;
    Function* next = nullptr;
};

// It is never freed. When its thread ends, the next new one takes it over, with the functions that are counted.
class Tally {
public:
    // For the calling thread. Null if there is no memory.
    static Tally* take(std::int32_t thread_id);
    // Its counts must have been recorded.
    void give_back();

    static void record_counts_of_all(weft_trace* trace);
    // In the child of a fork(). `own` may be null.
    static void leave_counts_to_parent(Tally* own, std::int32_t thread_id);

    [[gnu::always_inline]] Function* find(std::uintptr_t address) const {
        Function* function = buckets_[bucket_of(address)];
        while (function != nullptr && function->address != address) function = function->next_in_bucket;
        return function;
    }
    // Null if there is no memory.
    Function* add(std::uintptr_t address);

    void record_count(Function& function, weft_trace* trace) const;
    void record_counts(weft_trace* trace) const;

private:
    static constexpr unsigned bucket_bits = 13;
    static std::size_t bucket_of(std::uint64_t address) { return address * 0x9E3779B97F4A7C15 >> (64 - bucket_bits); }

    std::array<Function*, 1 << bucket_bits> buckets_{};
    std::atomic<Function*> first_ = nullptr;
    Function *unused_ = nullptr, *unused_end_ = nullptr;
    std::atomic<std::int32_t> thread_id_ = 0;  // 0 while no thread has it
    Tally* next_ = nullptr;
};

}  // namespace weft::functions
