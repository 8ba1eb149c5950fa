// The recorder's unwinder against GCC's.
#include "recorder/stacks/unwinder.hpp"

#include <alloca.h>
#include <gmock/gmock.h>
#include <sys/time.h>
#include <unwind.h>

#include <csignal>
#include <cstdlib>
#include <random>

namespace weft::recorder {
namespace {

// Each address lies within its instruction.
struct Walk {
    bool ends_with(const Walk& other) const {
        return other.size <= size && std::equal(other.addresses.begin(), other.addresses.begin() + other.size,
                                                addresses.begin() + (size - other.size));
    }

    std::array<Address, 128> addresses{};
    std::size_t size = 0;
    bool is_complete = false;
};

Walk walk_with(Unwinder unwinder) {
    Walk walk;
    for (std::optional<StackFrame> frame; walk.size < walk.addresses.size() && (frame = unwinder.next());)
        walk.addresses[walk.size++] = frame->address;
    walk.is_complete = unwinder.is_complete();
    return walk;
}

Walk walk_with_gcc() {
    Walk walk;
    const auto add = [](_Unwind_Context* context, void* result) {
        Walk& found = *static_cast<Walk*>(result);
        int is_interrupted = 0;
        const Address address = _Unwind_GetIPInfo(context, &is_interrupted);
        if (address != 0) found.addresses[found.size++] = address - (is_interrupted != 0 ? 0 : 1);
        return _URC_NO_REASON;
    };
    _Unwind_Backtrace(add, &walk);
    return walk;
}

Walk ours, theirs;
std::array<StackWord, 256> read_words;
std::size_t word_count = 0;
volatile int sink = 0;

[[gnu::noinline]] void compare_here() {
    const Entry entry;
    ours = walk_with({entry, read_words});
    Unwinder again{entry, read_words};
    while (again.next()) continue;
    word_count = again.word_count();
    theirs = walk_with_gcc();
    sink = 1;
}

using Callee = void (*)();

[[gnu::noinline]] void with_variable_frame(Callee callee) {
    static_cast<volatile char*>(alloca(100 + sink))[0] = 1;
    callee();
    sink = 2;
}

// With a variable size too, GCC finds such a frame's caller by an expression.
[[gnu::noinline]] void with_aligned_frame(Callee callee) {
    alignas(256) volatile int buffer[300];
    static_cast<volatile char*>(alloca(100 + sink))[0] = 1;
    buffer[sink % 300] = 1;
    with_variable_frame(callee);
    sink = buffer[1];
}

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] void in_recursion(int depth, Callee callee) {
    depth == 0 ? with_aligned_frame(callee) : in_recursion(depth - 1, callee);
    sink = 3;
}

void expect_same_walk(std::size_t least_frames) {
    EXPECT_TRUE(ours.is_complete);
    EXPECT_GE(ours.size, least_frames);
    EXPECT_TRUE(theirs.ends_with(ours));
    // GCC's also has the function that the entry is in, and perhaps its own caller.
    EXPECT_LE(theirs.size, ours.size + 2);
}

TEST(Unwinder, FindsTheCallersOfAnEntry) {
    in_recursion(20, compare_here);
    expect_same_walk(23);
    EXPECT_GE(word_count, ours.size);
    EXPECT_LE(word_count, 3 * ours.size);
}

TEST(Unwinder, GoesThroughTheCLibrary) {
    std::array<int, 2> pair{};
    std::qsort(pair.data(), pair.size(), sizeof(int), [](const void* /*one*/, const void* /*other*/) {
        in_recursion(1, compare_here);
        return 0;
    });
    expect_same_walk(6);
}

#if defined(__x86_64__)
// On Arm, the kernel's code for returning from a handler has no rules.
TEST(Unwinder, GoesThroughTheFrameOfASignal) {
    const auto before = std::signal(SIGUSR1, [](int /*number*/) { in_recursion(1, compare_here); });
    in_recursion(5, [] { std::raise(SIGUSR1); });
    std::signal(SIGUSR1, before);
    expect_same_walk(14);
}

volatile int interruptions = 0, disagreements = 0;

TEST(Unwinder, StartsAtAnyInstruction) {
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int /*number*/, siginfo_t* /*info*/, void* context) {
        const Walk own = walk_with(Unwinder{*static_cast<const ucontext_t*>(context)});
        if (!own.is_complete || own.size < 4 || !walk_with_gcc().ends_with(own)) disagreements = disagreements + 1;
        interruptions = interruptions + 1;
    };
    walk_with_gcc();
    sigaction(SIGALRM, &action, nullptr);
    itimerval often{{0, 200}, {0, 200}}, never{};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (interruptions < 2000) in_recursion(2, [] { sink = static_cast<int>(std::strtol("1", nullptr, 10)); });
    setitimer(ITIMER_REAL, &never, nullptr);
    EXPECT_EQ(disagreements, 0);
}
#endif

// Wrong rules leave words like these where the frame's are expected: return addresses, stack addresses and noise.
TEST(Unwinder, ReadsNothingThatIsNotThere) {
    in_recursion(3, compare_here);
    std::mt19937_64 random{1};
    std::vector<Address> stack(512);
    std::size_t frames = 0;
    for (int round = 0; round < 2000; ++round) {
        for (Address& word : stack) {
            const Address choices[] = {ours.addresses[random() % ours.size] + 1,
                                       reinterpret_cast<Address>(&stack[random() % stack.size()]), random() >> 17 << 3};
            word = choices[random() % 3];
        }
        Entry entry;
        entry.frame_record = reinterpret_cast<Address>(stack.data());
        entry.caller_stack = reinterpret_cast<Address>(&stack[2]);
        frames += walk_with({entry, read_words}).size;
    }
    EXPECT_GT(frames, 2500);
}

}  // namespace
}  // namespace weft::recorder
