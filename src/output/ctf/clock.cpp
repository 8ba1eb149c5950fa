#include "output/ctf/clock.hpp"

#include <algorithm>
#include <limits>

#include "reader/pass.hpp"
#include "schema/uuid.hpp"
#include "support/time_text.hpp"

namespace weft::output::ctf {
namespace {

Int128 floor_seconds(Int128 ns) { return ns / ns_per_second - (ns % ns_per_second < 0 ? 1 : 0); }

}  // namespace

Clock::Clock(const Reader& reader, bool keeps_rate) {
    const reader::Lane* first = nullptr;
    bool is_one_clock = true, is_from_epoch = true;
    for (const reader::Lane& lane : catalog_of(reader).lanes) {
        if (lane.stream->clock == nullptr) continue;
        if (first == nullptr) zero_ns_ = (first = &lane)->timeline.offset_ns;
        zero_ns_ = std::min(zero_ns_, lane.timeline.offset_ns);
        is_one_clock = is_one_clock && *lane.stream->clock == *first->stream->clock;
        is_from_epoch = is_from_epoch && lane.stream->clock->origin_is_unix_epoch;
    }
    if (first != nullptr && is_one_clock) type_ = *first->stream->clock;
    type_.origin_is_unix_epoch = first != nullptr && is_from_epoch;
    // Babeltrace merges traces only if something relates their clocks.
    if (!type_.origin_is_unix_epoch && !parse_uuid(type_.identity.uid))
        type_.identity = {.name = type_.id, .uid = format_uuid(random_uuid())};

    const Range times = reader.time_range().value_or(Range{});
    start_ns_ = times.low;
    if (keeps_rate && type_.frequency_hz > detail::Timeline::gigahertz && zero_ns_ % ns_per_second == 0) {
        type_.offset_seconds = static_cast<std::int64_t>(zero_ns_ / ns_per_second);
        return;
    }
    // Other readers mishandle an offset below 0, and a value from 2^63 up.
    if (times.low < zero_ns_ || times.high - zero_ns_ > std::numeric_limits<std::int64_t>::max())
        zero_ns_ = floor_seconds(times.low) * ns_per_second;
    if (times.low >= 0) zero_ns_ = std::max<Int128>(zero_ns_, 0);
    if (type_.frequency_hz != detail::Timeline::gigahertz) type_.precision_cycles.reset();
    type_.frequency_hz = detail::Timeline::gigahertz;
    type_.offset_seconds = static_cast<std::int64_t>(std::clamp<Int128>(
        floor_seconds(zero_ns_), std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()));
    type_.offset_cycles = static_cast<std::uint64_t>(zero_ns_ - floor_seconds(zero_ns_) * ns_per_second);
    zero_ns_ = Int128{type_.offset_seconds} * ns_per_second + type_.offset_cycles;
}

std::optional<std::uint64_t> Clock::cycles(const EventView& event, Int128 ns) const {
    return type_.frequency_hz != detail::Timeline::gigahertz ? event.cycles() : cycles(ns);
}

std::optional<std::uint64_t> Clock::cycles(Int128 ns) const {
    if (type_.frequency_hz != detail::Timeline::gigahertz) return std::nullopt;
    const Int128 value = ns - zero_ns_;
    return value == static_cast<std::uint64_t>(value) ? std::optional{static_cast<std::uint64_t>(value)} : std::nullopt;
}

std::optional<std::uint64_t> Clock::packet_cycles(const reader::Lane& lane,
                                                  std::optional<std::uint64_t> own_cycles) const {
    constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
    if (!own_cycles || lane.stream->clock == nullptr) return std::nullopt;
    const Int128 ns = lane.timeline.ns(*own_cycles);
    const std::optional<std::uint64_t> value =
        type_.frequency_hz != detail::Timeline::gigahertz ? own_cycles : cycles(ns);
    return ns < most && value < std::uint64_t{most} ? value : std::nullopt;
}

}  // namespace weft::output::ctf
