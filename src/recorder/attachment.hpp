// Between the front library, which is in every process of a recorded command, and the recorder, which it loads into
// those that are recorded.
#pragma once

#include <weft/export.h>

#include <atomic>
#include <cstdint>

namespace weft::recorder {

using Address = std::uintptr_t;

// The frame of a function through which the program calls something that is recorded. It lives in that frame.
struct Entry {
    // Must be inlined into that function.
    [[gnu::always_inline]] Entry()
        : frame_record{reinterpret_cast<Address>(__builtin_frame_address(0))},
          caller_stack{reinterpret_cast<Address>(__builtin_dwarf_cfa())} {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() = default;

    Address frame_record;  // where the caller's frame pointer is, and after that the return address
    Address caller_stack;  // its stack pointer at the call
};

// One call of the C library on a descriptor. The front library sets the members up to `entry`.
struct FileCall {
    enum class Kind : std::uint8_t { open, read, write, other, close };

    const char* name = "";
    Kind kind = Kind::other;
    int descriptor = -1;  // that of an open is set when it has returned
    Address function = 0;
    int source = -1;  // of a write that copies from another descriptor
    const Entry* entry = nullptr;
    const Entry* outer_entry = nullptr;
    std::uint64_t begin_ns = 0;
    std::uint32_t file_serial = 0;
};

struct Front {
    // A line for the summary of `weft record`, which says it once for all processes.
    void (*report)(const char* line);
    // Changes when a library may have taken the addresses of another.
    const std::atomic<std::uint64_t>* unloads;
};

// All keep errno. Those on descriptors are async-signal-safe.
struct Recorder {
    // For a process that is no rank of an MPI job.
    void (*start_process)();
    void (*start_thread)();
    void (*after_pthread_cancel)();
    // end_file_call() must follow if begin_file_call() returns true.
    bool (*begin_file_call)(FileCall& call);
    void (*end_file_call)(FileCall& call, std::int64_t result);
    void (*forget_descriptors)(unsigned first, unsigned last);
    // As ompt_start_tool().
    void* (*start_openmp_tool)();
};

}  // namespace weft::recorder

extern "C" WEFT_API void weft_recorder_attach(const weft::recorder::Front& front, weft::recorder::Recorder& recorder);
