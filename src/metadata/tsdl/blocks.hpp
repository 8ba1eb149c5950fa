#pragma once

#include <optional>
#include <string_view>

#include "metadata/draft.hpp"

namespace weft::metadata {

// Parses CTF 1.8 metadata. `packet_order` is the byte order of the packets that held the text, if any did.
DraftTrace parse_tsdl(std::string_view text, std::optional<ByteOrder> packet_order, Diagnostics& diagnostics);

}  // namespace weft::metadata
