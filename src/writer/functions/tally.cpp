#include "writer/functions/tally.hpp"

#include <sys/mman.h>
#include <weft/writer.h>

#include <new>

#include "writer/functions/choices.hpp"

WEFT_EVENT(function_count, "func_count", WEFT_FIELD(pointer, addr), WEFT_FIELD(int32, vtid), WEFT_FIELD(uint64, count))

namespace weft::functions {
namespace {

// So a function that stays traced costs under 1% of the time, unless its calls come in bursts that are shorter than a
// round.
constexpr std::uint32_t calls_in_round = 1000;
constexpr std::uint64_t longest_round_ns = 100'000'000, longest_mean_call_ns = 10'000;

constexpr std::size_t functions_in_block = 512;

std::atomic<Tally*> first_tally = nullptr;

// The program's malloc() may be the function that is being entered.
void* allocate_pages(std::size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

}  // namespace

// The time inside is that with any frame open, so recursion does not multiply it.
void Function::note_entry(std::uint64_t ns) {
    if (traced_frames++ != 0) round_inside_ns += ns - last_event_ns;
    last_event_ns = ns;
    if (round_calls == 0) {
        round_start_ns = ns;
        round_inside_ns = 0;
    }
    if (++round_calls < calls_in_round) return;
    round_calls = 0;
    if (ns - round_start_ns < longest_round_ns && round_inside_ns < calls_in_round * longest_mean_call_ns &&
        Choices::instance().counts_tiny_functions() && WEFT_ENABLED(function_count))
        treatment = Treatment::counted;
}

void Function::note_exit(std::uint64_t ns) {
    if (traced_frames == 0) return;
    --traced_frames;
    round_inside_ns += ns - last_event_ns;
    last_event_ns = ns;
}

Tally* Tally::take(std::int32_t thread_id) {
    for (Tally* tally = first_tally; tally != nullptr; tally = tally->next_) {
        std::int32_t none = 0;
        if (tally->thread_id_.compare_exchange_strong(none, thread_id)) return tally;
    }
    void* memory = allocate_pages(sizeof(Tally));
    if (memory == nullptr) return nullptr;
    auto* tally = new (memory) Tally;
    tally->thread_id_ = thread_id;
    tally->next_ = first_tally;
    while (!first_tally.compare_exchange_weak(tally->next_, tally)) continue;
    return tally;
}

// pthread_exit() leaves frames open.
void Tally::give_back() {
    for (Function* function = first_; function != nullptr; function = function->next)
        function->counted_frames = function->traced_frames = 0;
    thread_id_ = 0;
}

Function* Tally::add(std::uintptr_t address) {
    if (unused_ == unused_end_) {
        void* memory = allocate_pages(functions_in_block * sizeof(Function));
        if (memory == nullptr) return nullptr;
        unused_ = static_cast<Function*>(memory);
        unused_end_ = unused_ + functions_in_block;
    }
    Function*& bucket = buckets_[bucket_of(address)];
    bucket = new (unused_++) Function{.address = address, .next_in_bucket = bucket, .next = first_};
    return first_ = bucket;
}

void Tally::record_count(Function& function, weft_trace* trace) const {
    const std::int32_t thread_id = thread_id_;
    const std::uint64_t count = function.count.load(std::memory_order_relaxed);
    for (std::uint64_t recorded = function.recorded_count; recorded < count;) {
        if (!function.recorded_count.compare_exchange_weak(recorded, count)) continue;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto* address = reinterpret_cast<const void*>(function.address);
        WEFT_RECORD(function_count, weft_thread_stream(trace), address, thread_id, count - recorded);
        return;
    }
}

void Tally::record_counts(weft_trace* trace) const {
    for (Function* function = first_; function != nullptr; function = function->next) record_count(*function, trace);
}

void Tally::record_counts_of_all(weft_trace* trace) {
    for (const Tally* tally = first_tally; tally != nullptr; tally = tally->next_) tally->record_counts(trace);
}

// The other threads may have been in the middle of a change, so their tallies are dropped.
void Tally::leave_counts_to_parent(Tally* own, std::int32_t thread_id) {
    first_tally = own;
    if (own == nullptr) return;
    own->next_ = nullptr;
    own->thread_id_ = thread_id;
    for (Function* function = own->first_; function != nullptr; function = function->next)
        function->count = function->recorded_count = function->due_count = 0;
}

}  // namespace weft::functions
