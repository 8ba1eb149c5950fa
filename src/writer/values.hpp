// Encodes the values of events that were declared at run time. Async-signal-safe.
#pragma once

#include <weft/types.h>

#include <cstdint>
#include <span>

namespace weft::writer {

struct Encoded {
    std::uint64_t bytes = 0;
    const char* bad_field = nullptr;  // the first whose value is of the wrong kind, size or range
};

// Takes one value for each field. If the result has more bytes than `room`, it has only checked and measured.
Encoded encode(std::span<const weft_field> fields, const weft_value* values, std::span<unsigned char> room) noexcept;

}  // namespace weft::writer
