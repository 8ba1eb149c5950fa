// The likely causes of bad data: the mistakes of hand-written tracers, and the known faults of old ones.
#pragma once

#include <string>

#include "reader/catalog/packet_head.hpp"

namespace weft::reader {

enum class LengthMistake : std::uint8_t { unknown, counts_bytes, reversed };

// `room_bytes` is the distance to the next packet or, unless `is_exact`, to a later one.
LengthMistake find_length_mistake(const PacketHead& head, std::uint64_t room_bytes, bool is_exact);
std::string hint_for(LengthMistake mistake);

// For an id that no class has. `previous` is the class of the event before it in its packet, if there is one.
std::string hint_for_id(const StreamPlan& stream, const Registers& header, const EventPlan* previous);
// For a record that does not fit in its packet's content.
std::string hint_for_overrun(const Fault& fault, std::uint64_t content_bits, std::uint64_t total_bits,
                             bool at_file_end);
std::string hint_for_time_going_back(std::uint64_t before, std::uint64_t after);
// For a packet's times that do not fit its events or its neighbours. Weft needs no repair for the tracers that are
// known for that, because it never takes an event's time from its packet's.
std::string hint_for_packet_times(const Schema& schema);

}  // namespace weft::reader
