// What firmware says of its events: weft_events.def, as the compiler has left it.
#pragma once

#include <weft/schema.hpp>

#include <map>
#include <string_view>
#include <vector>

namespace weft::import {

struct Description {
    ByteOrder order = ByteOrder::little;
    std::vector<EventClass> events;  // by id
    std::vector<EnvironmentEntry> environment;

    // The size of the fields that start `bytes`, or nothing if they go past its end.
    std::optional<std::size_t> payload_bytes(std::uint16_t class_id, std::string_view bytes) const;
};

using Descriptions = std::map<std::uint32_t, Description>;  // by fingerprint

// Adds those that lie anywhere in a file of any format. One that has come over a link must have its checksum after it.
void find_descriptions(std::string_view bytes, bool from_link, Descriptions& found);

}  // namespace weft::import
