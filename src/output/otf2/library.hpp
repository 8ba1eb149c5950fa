// What the export and the import share: the library's errors, and how an archive holds what OTF2 has no record for.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <string>
#include <string_view>

#include "analysis/mpi/messages.hpp"

namespace weft::otf2 {

// From now on the library prints nothing, and keeps its first message for take_error().
void capture_errors();
std::string take_error();

inline constexpr std::string_view creator = "Weft";
// Of the names of Weft's attributes and parameters.
inline constexpr std::string_view own_prefix = "weft:";

// `caller` is a calling context, and the others have 64 bits. A `comm` is a communicator's definition.
enum class Attribute : std::uint8_t {
    caller,
    team_size,
    is_unfinished,
    cpu_ns,
    peer,
    tag,
    comm,
    request,
    sequence,
    pattern,
    root,
    member,
    size,
    bytes,
    is_source,
    count,
    length_ns,
    age_ns,
    inside_ns,
    asleep_ns,
    ready_ns,
    number,
};
inline constexpr std::array<std::string_view, 22> attribute_names{
    "caller",    "team_size", "is_unfinished", "cpu_ns",    "peer",     "tag",   "comm",      "request",
    "sequence",  "pattern",   "root",          "member",    "size",     "bytes", "is_source", "count",
    "length_ns", "age_ns",    "inside_ns",     "asleep_ns", "ready_ns", "number"};

// Each is a ParameterInt record, with the fields of Weft's event as attributes.
enum class Extra : std::uint8_t {
    polls,
    probe,
    send_failed,
    neighbour,
    collective,
    collective_done,
    ready,
    cancel,
    abandon
};
inline constexpr std::array<std::string_view, 9> extra_names{"mpi:polls",     "mpi:probe",      "mpi:send_failed",
                                                             "mpi:neighbour", "mpi:collective", "mpi:collective_done",
                                                             "thread:ready",  "mpi:cancel",     "mpi:abandon"};

// For the `operation` of Weft's mpi:access, after `put` and `get`.
inline constexpr std::uint8_t first_atomic_operation = 2;
inline constexpr std::array<OTF2_RmaAtomicType, 4> atomic_types{
    OTF2_RMA_ATOMIC_TYPE_ACCUMULATE, OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE, OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ADD,
    OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP};

analysis::Pattern pattern_of(OTF2_CollectiveOp operation);

}  // namespace weft::otf2
