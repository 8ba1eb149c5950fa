// Reads .eh_frame: how to find a function's caller, at one of its instructions. Async-signal-safe.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

namespace weft::recorder {

// By DWARF's numbers, which the processor's ABI gives.
#if defined(__aarch64__)
inline constexpr std::size_t register_count = 32, stack_register = 31, frame_register = 29, return_register = 30;
#else
inline constexpr std::size_t register_count = 17, stack_register = 7, frame_register = 6, return_register = 16;
#endif

// Gives zeros past its end.
class Bytes {
public:
    Bytes(const std::uint8_t* begin, std::size_t size) : at_{begin}, end_{begin + size} {}

    const std::uint8_t* position() const { return at_; }
    bool is_empty() const { return at_ >= end_; }
    void skip(std::uint64_t count) { at_ = count < static_cast<std::uint64_t>(end_ - at_) ? at_ + count : end_; }

    template <class Number>
    Number fixed() {
        Number number = 0;
        if (static_cast<std::size_t>(end_ - at_) >= sizeof number) std::memcpy(&number, at_, sizeof number);
        skip(sizeof number);
        return number;
    }
    std::uint64_t unsigned_leb() { return leb(false); }
    std::int64_t signed_leb() { return static_cast<std::int64_t>(leb(true)); }

private:
    std::uint64_t leb(bool is_signed) {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64;) {
            const auto byte = fixed<std::uint8_t>();
            value |= std::uint64_t{byte & 0x7FU} << shift;
            shift += 7;
            if ((byte & 0x80) != 0) continue;
            return is_signed && (byte & 0x40) != 0 && shift < 64 ? value | ~std::uint64_t{0} << shift : value;
        }
        return value;
    }

    const std::uint8_t *at_, *end_;
};

// Where the caller's value of a register is. The canonical frame address, or CFA, is the caller's stack pointer.
struct Rule {
    enum class Kind : std::uint8_t {
        unchanged,
        undefined,
        at_offset,      // from the CFA
        in_register,    // for the CFA itself, with `offset` added
        at_expression,  // for the CFA itself, the value of that
    };

    Kind kind = Kind::unchanged;
    std::uint8_t source = 0;  // a register
    std::int32_t offset = 0;  // that of an expression is from FrameRules::description
};

struct FrameRules {
    struct Row {
        Rule cfa;
        std::array<Rule, register_count> registers;
    };

    Bytes expression(const Rule& rule) const;

    Row row;
    std::uintptr_t function = 0;  // its first instruction
    const std::uint8_t* description = nullptr;
    bool is_signal_frame = false;
};

// `index` is the .eh_frame_hdr of the object that holds the address. None if that has no rules for it, or unusual ones.
std::optional<FrameRules> find_frame_rules(const void* index, std::uintptr_t address);

}  // namespace weft::recorder
