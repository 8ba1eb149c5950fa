// An LTTng live session as a source. What the relay daemon sends is kept as the files that the session would have.
#pragma once

#include "reader/source/source.hpp"

namespace weft::reader {

bool is_live_address(std::string_view text);

// These throw ReadError.
// Whether the address ends before a session's name.
bool names_only_relay(std::string_view address);
// A line for each, which starts with its address.
std::string list_live_sessions(std::string_view address);
// Once it is open, a failure of the connection is one of its problems, and ends it.
std::shared_ptr<Source> open_live_session(const std::string& address);

}  // namespace weft::reader
