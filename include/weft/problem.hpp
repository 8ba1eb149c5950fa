// What the reader has to say about a trace.
#pragma once

#include <weft/export.h>

#include <cstdint>
#include <optional>
#include <string>

namespace weft {

enum class Severity : std::uint8_t {
    warning,    // worth knowing, and within the specification: the tracer dropped events, say
    violation,  // breaks a rule, but has one sensible reading, which was taken; nothing is lost
    error,      // something that the files hold could not be read
};

enum class Cause : std::uint8_t {
    metadata,
    unreadable_file,
    stray_file,
    foreign_bytes,  // where a packet is due
    blank_bytes,
    cut_packet,
    packet_lengths,
    wrong_magic,
    wrong_uuid,
    unclosed_packet,
    misplaced_packet,
    overlapping_packets,
    mixed_streams,     // in one file
    shared_stream_id,  // between files
    unknown_event,
    undecodable_event,
    time_goes_back,
    event_outside_packet,
    unrelated_clocks,
    implausible_time,
    discarded_events,
    lost_packets,
    selection,      // it matches nothing
    awaited_field,  // the selection names it, and a growing trace does not have it yet
    unbalanced_spans,
    conversion,     // the output format cannot hold something as it is
    message_order,  // MPI messages are received before they are sent, or too many are in flight to match
    missing_end,    // a buffered stream's writer still runs, or was killed before its last events were written
    several_runs,
    rules,  // a rule file has a mistake, or does not fit the trace
};

struct Problem {
    Severity severity = Severity::error;
    Cause cause = Cause::metadata;
    std::string file;
    std::optional<std::uint64_t> byte;  // the place in a binary file
    std::size_t line = 0, column = 0;   // the place in metadata text, from 1; else 0
    std::string message;
    std::string hint;           // the likely cause or what to do; may be empty
    std::string excerpt;        // the metadata line, and under it a line that points at the column
    std::uint64_t repeats = 0;  // further problems with this cause, which are not listed
};

// With `strict`, a violation counts as an error too.
inline bool is_error(const Problem& problem, bool strict = false) {
    return problem.severity >= (strict ? Severity::violation : Severity::error);
}

// As the weft command shows it: place, severity, message and hint on one line, then the excerpt. Control characters
// are escaped. What is not an error is called a warning.
WEFT_API std::string to_string(const Problem& problem, bool strict = false);

}  // namespace weft
