// What Babeltrace's sink.utils.counter prints at its end.
#pragma once

#include "inspect/census.hpp"

namespace weft::inspect {

// Streams and packets count whole, whatever time is selected.
std::string message_counts(const Reader& reader, const Census& census, bool hides_zeros);

}  // namespace weft::inspect
