// The event ids of RTEMS's record format. They are alphabetical, and so differ between its versions.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace weft::import {

inline constexpr std::size_t rtems_id_count = 1024;

// What an item's data is.
enum class Meaning : std::uint8_t {
    // About the dump.
    nothing,
    version,
    frequency,
    processor,
    processor_maximum,
    ring_size,
    tail,
    head,
    overflow,
    fact,  // a part of a text about the target
    // About what the target did.
    uptime_low,
    uptime_high,
    thread_id,
    thread_name,
    thread_create,
    switch_out,
    switch_in,
    thread,  // a thread's id
    interrupt_entry,
    interrupt_exit,
    code,  // an address
    number,
};

struct IdTable {
    std::uint64_t version = 0;
    std::size_t untimed_ids = 0;  // the ids below this have no time
    std::vector<std::string> names;
    std::array<Meaning, rtems_id_count> meanings{};
};

// Null for an unknown version.
const IdTable* find_id_table(std::uint64_t version);

}  // namespace weft::import
