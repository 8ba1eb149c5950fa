// What a set of traces holds: their origin, clocks, streams and event classes, with counts of the selected events.
#pragma once

#include <weft/reader.hpp>

#include <string>

#include "inspect/census.hpp"

namespace weft::inspect {

// Unless `all`, long lists are cut short and classes without events are left out.
std::string info_text(const Reader& reader, const Census& census, bool all, bool utc);

// The names or paths of the rule files that apply to a trace.
std::vector<std::string> rule_names(const analysis::Plans& plans, std::size_t trace_index);

std::string info_json(const Reader& reader, const Census& census);

}  // namespace weft::inspect
