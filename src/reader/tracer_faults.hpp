#pragma once

#include <weft/schema.hpp>

#include <string>

namespace weft::reader {

// What to say when a packet's times do not fit its events or its neighbours. Old tracers are known for that. Weft needs
// no repair for them, because it never takes an event's time from its packet's.
std::string hint_for_packet_times(const Schema& schema);

}  // namespace weft::reader
