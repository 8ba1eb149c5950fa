// Walks a stack by .eh_frame, so that code needs no frame pointers. Async-signal-safe.
//
// A sample may come at any instruction, also in hand-written assembly whose rules are wrong. The unwinders of libgcc
// and libunwind may then read any address, or wait for a lock that the thread holds. This one takes no lock, reads
// only what the kernel has found readable, and tells which words its result depends on.
#pragma once

#include <link.h>
#include <ucontext.h>

#include <span>

#include "../attachment.hpp"
#include "frame_rules.hpp"

namespace weft::recorder {

class Memory {
public:
    // None if it cannot be read. The kernel is asked once for each page in a row.
    std::optional<Address> read(Address address);

private:
    Address readable_page_ = 0;
};

struct StackWord {
    Address address = 0, value = 0;
};

struct StackFrame {
    Address address = 0;               // within the instruction that it runs, which for all but the first is a call
    Address function = 0;              // its first instruction; that same address if there are no rules for it
    const link_map* object = nullptr;  // null for code that no file holds
    Address object_begin = 0, object_end = 0;
};

// With its object, and as if its function began there.
StackFrame frame_at(Address address);

// The rules at an address, for as long as no library is unloaded. Finding them is most of a sample's cost.
struct KnownRules {
    Address address;
    FrameRules rules;
};

class Unwinder {
public:
    // Whether this processor and this C library allow it. Otherwise every stack is empty.
    static bool is_possible();

    // From the instruction that a signal has interrupted.
    explicit Unwinder(const ucontext_t& context);
    // From the caller of an entry. `words` gets those that are read, as far as they fit.
    Unwinder(const Entry& entry, std::span<StackWord> words);

    // Entries that are all zeros are free.
    void remember_in(std::span<KnownRules> known) { known_rules_ = known; }

    // From the inside out. None after the last, or where the next cannot be found.
    std::optional<StackFrame> next();
    // Whether the last frame has said that it is the outermost.
    bool is_complete() const { return is_complete_; }
    // It may be more than fit.
    std::size_t word_count() const { return word_count_; }
    Address stack_pointer() const { return registers_[stack_register].bits; }

private:
    // Saved registers are read only when they are needed, which most never are.
    struct Register {
        enum class State : std::uint8_t { unknown, value, saved_at };

        State state = State::unknown;
        Address bits = 0;
    };

    std::optional<Address> read(Address address);
    std::optional<Address> value_of(std::size_t number);
    std::optional<Address> evaluate(Bytes expression, Address cfa);
    bool step(const FrameRules& rules);
    bool take_return_address(bool is_interrupted);

    std::array<Register, register_count> registers_;
    std::optional<Address> address_;  // of the next frame
    bool is_complete_ = false;
    Memory memory_;
    std::span<KnownRules> known_rules_;
    std::span<StackWord> words_;
    std::size_t word_count_ = 0;
};

}  // namespace weft::recorder
