// Finds firmware's packets among whatever else a serial line or a memory has held.
#pragma once

#include <weft/detail/capture.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace weft::import {

struct Packet {
    enum class State : std::uint8_t {
        whole,
        cut,       // by the end of the capture
        spoilt,    // its checksum is wrong
        headless,  // its head is cut or makes no sense; only `offset` is set
    };

    std::size_t offset = 0;  // in the capture
    State state = State::headless;
    weft_seal seal = WEFT_SEAL_NONE;
    std::uint32_t cpu = 0, fingerprint = 0;
    std::uint64_t clock_hz = 0, number = 0, time_begin = 0, time_end = 0, events_discarded = 0;
    std::string_view events;  // as far as the capture goes
};

// Valid as long as the capture's bytes.
struct Packets {
    std::vector<Packet> list;        // in the order of the capture
    std::deque<std::string> mended;  // those that a console had added to, as they were sent
};

// Throws if the capture has more damaged packets than is worth the time.
Packets find_packets(std::string_view capture);

}  // namespace weft::import
