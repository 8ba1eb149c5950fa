// Packetized metadata.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "metadata/diagnostics.hpp"

namespace weft::metadata {

// The byte order of the metadata packet that `bytes` start with, if they do.
std::optional<ByteOrder> packet_byte_order(std::string_view bytes);

// The text of all packets, as far as they can be read.
std::string join_packets(std::string bytes, Diagnostics& diagnostics);

}  // namespace weft::metadata
