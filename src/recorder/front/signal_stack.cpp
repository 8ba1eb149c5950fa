#include "signal_stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <weft/export.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "../installation.hpp"

namespace weft::mpi {
namespace {

// A sample takes 8 KiB, and the kernel's frame up to 11. A handler of the program may have begun on the stack before.
constexpr std::size_t least_stack_bytes = 32 << 10;
// The program's handlers that ask for an alternate stack run here too, so it is ample.
constexpr std::size_t stack_bytes = 256 << 10, guard_bytes = 64 << 10;

// One mapping, which the thread's key points to.
struct SignalStack {
    std::byte guard[guard_bytes];
    std::byte bytes[stack_bytes];
    stack_t programs;  // what the program has set, while this stack stands in for it
};

pthread_key_t stack_key;
constinit std::atomic<bool> has_stack_key = false;

int set_in_kernel(const stack_t* wanted, stack_t* before) {
    return static_cast<int>(syscall(SYS_sigaltstack, wanted, before));
}

// A stack with any flag but SS_DISABLE is in use, or is one that its handlers may leave by swapcontext().
void stand_in_unless_large(SignalStack& stack) {
    stack_t current;
    set_in_kernel(nullptr, &current);
    if (current.ss_flags != SS_DISABLE && (current.ss_flags != 0 || current.ss_size >= least_stack_bytes)) return;
    stack.programs = current;
    const stack_t own{stack.bytes, 0, stack_bytes};
    set_in_kernel(&own, nullptr);
}

void release_signal_stack(void* memory) {
    auto* stack = static_cast<SignalStack*>(memory);
    stack_t current;
    set_in_kernel(nullptr, &current);
    if (current.ss_sp != stack->bytes || set_in_kernel(&stack->programs, nullptr) == 0) munmap(stack, sizeof *stack);
}

void make_stack_key() {
    const char* rate = secure_getenv(sample_rate_variable);
    if (rate == nullptr || parse_sample_rate(rate) != 0U)
        has_stack_key = pthread_key_create(&stack_key, release_signal_stack) == 0;
}

// A thread cannot be given one from outside, so each gets it at its start, even if sampling begins only in MPI_Init.
[[gnu::constructor]] void provide_for_first_thread() { provide_signal_stack(); }

}  // namespace

void provide_signal_stack() {
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_stack_key);
    if (!has_stack_key) return;
    const int saved_errno = errno;
    void* memory = mmap(nullptr, sizeof(SignalStack), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory != MAP_FAILED) {
        mprotect(memory, guard_bytes, PROT_NONE);
        pthread_setspecific(stack_key, memory);
        stand_in_unless_large(*static_cast<SignalStack*>(memory));
    }
    errno = saved_errno;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" WEFT_API int sigaltstack(const stack_t* wanted, stack_t* before) noexcept {
    auto* stack = has_stack_key ? static_cast<SignalStack*>(pthread_getspecific(stack_key)) : nullptr;
    if (stack == nullptr) return set_in_kernel(wanted, before);
    // No sample may come while the kernel has a small stack. The C library would not block the signal of samples.
    std::uint64_t all_signals = UINT64_MAX, mask = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &mask, sizeof mask);
    const int result = set_in_kernel(wanted, before);
    if (result == 0 && before != nullptr && before->ss_sp == stack->bytes) {
        const int in_use = before->ss_flags;
        *before = stack->programs;
        if (before->ss_flags != SS_DISABLE) before->ss_flags = in_use;
    }
    if (result == 0 && wanted != nullptr) stand_in_unless_large(*stack);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
    return result;
}

}  // namespace weft::mpi
