// Runs a plan over bytes.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "reader/decode/plan.hpp"

namespace weft::reader {

// The frame of a record, followed by those of its arrays' elements. It never shrinks.
using Tape = std::vector<std::uint64_t>;

// What the fields with roles said. Where a role occurs several times, the last wins.
class Registers {
public:
    std::uint64_t clock = 0;

    bool has(Role role) const { return bits(role) != 0; }
    // For Role::metadata_uuid, the field's position.
    std::uint64_t operator[](Role role) const { return values_[static_cast<std::size_t>(role)]; }
    unsigned bits(Role role) const { return bits_[static_cast<std::size_t>(role)]; }
    void set(Role role, std::uint64_t value, unsigned bits) {
        values_[static_cast<std::size_t>(role)] = value;
        bits_[static_cast<std::size_t>(role)] = static_cast<std::uint8_t>(bits);
    }

private:
    std::array<std::uint64_t, role_count> values_{};
    std::array<std::uint8_t, role_count> bits_{};
};

constexpr std::uint64_t low_bits(unsigned count) {
    return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

// A timestamp holds the low bits of the clock. If they are lower than before, they have wrapped once.
constexpr std::uint64_t advance_clock(std::uint64_t clock, std::uint64_t timestamp, std::uint64_t mask) {
    return clock + ((timestamp - clock) & mask);
}

struct Fault {
    enum Kind : std::uint8_t { none, past_limit, no_option, integer_too_large, too_many_elements };
    Kind kind = none;
    const Step* step = nullptr;
    std::uint64_t value = 0;        // the length or selector, if the step has one
    std::uint64_t needed_bits = 0;  // with past_limit: the least limit at which decoding would get further
};

// The cause in words, for a message that has already named the record.
std::string describe(const Fault& fault);

struct Input {
    PacketAddress packet;
    std::uint64_t limit_bits = 0;  // nothing at or past it is read
};

class Decoder {
public:
    static constexpr std::uint64_t failed = ~std::uint64_t{0};

    // `registers` may be null for a plan that has no roles.
    Decoder(Input input, Tape& tape, std::uint64_t* slots, Registers* registers)
        : input_(input), tape_(tape), slots_(slots), registers_(registers) {}

    // Fills the tape, and returns the position after the record, or `failed`.
    [[gnu::always_inline]] std::uint64_t decode(const Plan& plan, std::uint64_t position) {
        if (tape_.size() < plan.frame_marks) [[unlikely]]
            tape_.resize(plan.frame_marks);
        plan_ = &plan;
        used_marks_ = plan.frame_marks;
        return run(plan.steps.data(), 0, position);
    }

    std::size_t used_marks() const { return used_marks_; }
    const Fault& fault() const { return fault_; }

private:
    [[gnu::noinline]] std::uint64_t run(const Step* step, std::size_t frame_index, std::uint64_t position);
    std::uint64_t pass_wide_text(const Step& step, std::uint64_t* marks, std::uint64_t position);
    std::uint64_t pass_leb128(const Step& step, std::uint64_t* marks, std::uint64_t position);
    std::uint64_t run_loop(const Step& step, std::size_t frame_index, std::uint64_t position);
    const Step* choose(const Step& step, std::uint64_t* marks);
    void take_roles(const Place& place);
    std::uint64_t fail(const Fault& fault);

    Input input_;
    Tape& tape_;
    std::uint64_t* slots_;
    Registers* registers_;
    const Plan* plan_ = nullptr;
    std::size_t used_marks_ = 0, empty_elements_ = 0;
    std::uint64_t element_bits_ = 0;  // the least that the arrays so far take
    Fault fault_;
};

}  // namespace weft::reader
