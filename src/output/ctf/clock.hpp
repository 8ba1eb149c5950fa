// The one clock of a copy.
#pragma once

#include <weft/reader.hpp>

#include <optional>

#include "reader/catalog/lanes.hpp"

namespace weft::output::ctf {

class Clock {
public:
    // It runs at 1 GHz, which every reader handles exactly. But if `keeps_rate` and all the streams have the same
    // faster clock, it keeps their rate, so that what happened within a nanosecond stays in order.
    Clock(const Reader& reader, bool keeps_rate);

    const ClockClass& type() const { return type_; }
    // When the earliest stream starts; 0 if none has a clock.
    Int128 start_ns() const { return start_ns_; }
    // For the event at `ns`, which is its own time unless the rate is 1 GHz. None if 64 bits do not reach there.
    std::optional<std::uint64_t> cycles(const EventView& event, Int128 ns) const;
    // The same without an event. None unless the rate is 1 GHz.
    std::optional<std::uint64_t> cycles(Int128 ns) const;
    // For a time in the head of one of the lane's packets. None if it is absent, or beyond what other readers can hold.
    std::optional<std::uint64_t> packet_cycles(const reader::Lane& lane, std::optional<std::uint64_t> own_cycles) const;

private:
    ClockClass type_{.id = "clock"};
    Int128 start_ns_ = 0, zero_ns_ = 0;
};

}  // namespace weft::output::ctf
