// A trace from a list of events, for tests whose answers are known by construction.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "reader/sample_trace.hpp"

namespace weft::test {

struct ScriptedEvent {
    // A name that starts with `context.` goes into the event's context.
    using Field = std::pair<std::string, std::variant<std::int64_t, std::string>>;

    std::uint64_t stream = 0, ns = 0;
    std::string name;
    std::vector<Field> fields;
    std::uint64_t discarded_before = 0;
};

// Added to a rank, it gives another stream of that rank.
inline constexpr int second_thread = 1'000'000;

// A stream is a CPU, or with `has_ranks` also a rank and a process, as in Weft's own traces. The clock counts from the
// Unix epoch. The files' names start with `folder`.
Files scripted_trace(const std::vector<ScriptedEvent>& events, bool has_ranks = false,
                     const std::string& environment = {}, const std::string& folder = {});

// Three ranks that each take two steps, in which rank 2 computes twice as long while the others wait.
std::vector<ScriptedEvent> uneven_steps();

}  // namespace weft::test
