// Reads the items of an RTEMS record dump, and gives each its CPU and its time.
#pragma once

#include <functional>
#include <map>

#include "import/rtems_dumps.hpp"
#include "import/rtems_ids.hpp"

namespace weft::import {

inline constexpr std::size_t max_rtems_cpus = 1024;

// Beyond the ids of the format: what the dating itself has to say.
inline constexpr std::uint16_t unreliable_time_id = rtems_id_count;      // for the items up to the next anchor
inline constexpr std::uint16_t time_adjustment_id = rtems_id_count + 1;  // its data is in units of 2^-32 s
inline constexpr std::uint16_t loss_id = rtems_id_count + 2;             // its data is the number of items

struct Item {
    std::uint32_t cpu;
    std::uint16_t id;
    std::uint64_t data;
    std::uint64_t ns;  // of uptime; it never decreases on a CPU
};

struct Target {
    std::uint64_t cpus = 0, ring_items = 0, counter_hz = 0;  // 0 where the dump does not say
    std::map<std::string, std::string> facts;                // by the name of their id
};

// The table of the version that the dump starts with. It is null after an error.
const IdTable* read_version(const Dump& dump, reader::ProblemLog& problems);

// Calls `visit` with the items about what the target did, in the order of each CPU, as far as the dump makes sense.
Target read_items(const Dump& dump, const IdTable& ids, reader::ProblemLog& problems,
                  const std::function<void(const Item&)>& visit);

// Appends the characters in an item's data.
void append_text(std::string& text, std::uint64_t data, std::size_t max_length);

}  // namespace weft::import
