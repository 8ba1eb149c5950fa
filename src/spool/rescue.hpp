// Segments whose writer has ended, but whose keeper has not finished them: it was killed too, or is still at work.
#pragma once

#include <string_view>

namespace weft::spool {

// Finishes those of this user on this host that belong to the trace with this UUID or, given none, to any trace.
void rescue(std::string_view uuid = {}) noexcept;

// Whether this is the name that sorts first among its trace's segments on this host.
bool is_first_of_its_trace(std::string_view name) noexcept;

}  // namespace weft::spool
