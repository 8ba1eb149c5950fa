// A copy of a range keeps the events before it that give its own a meaning, such as the definitions of names. They are
// hidden, so that every reader still finds just the range.
#pragma once

#include <functional>

#include "reader/pass.hpp"

namespace weft::reader {

// In the order of time. They are of the catalog's classes and streams, and of packets that no other cursor numbers
// alike. Damage goes to the pass's problems.
void visit_earlier_events(Pass& pass, const std::function<void(const EventView&)>& visit);

}  // namespace weft::reader
