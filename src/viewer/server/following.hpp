// Keeps a server's session up with traces that grow.
#pragma once

#include "reader/follow/rounds.hpp"
#include "viewer/server/server.hpp"

namespace weft::viewer {

// `open` gives a reader of all that the rounds' sources have by then. Returns once they have ended, or `should_stop`.
void follow(reader::Rounds& rounds, const std::function<Reader()>& open, Source source, Server& server,
            const std::function<bool()>& should_stop);

}  // namespace weft::viewer
