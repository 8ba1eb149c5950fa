// The events of an import from OTF2. They have the names and fields of those that `weft record` writes.
#pragma once

#include <concepts>
#include <initializer_list>

#include "import/trace_writer.hpp"

namespace weft::import::otf2 {

enum class Event : std::uint8_t {
    region_enter,
    region_enter_from,
    region_exit,
    counter,
    process_start,
    object_loaded,
    frame,
    sample,
    ready,
    io_totals,
    send,
    send_done,
    send_failed,
    post,
    receive,
    probe,
    cancel,
    collective,
    collective_done,
    neighbour,
    epoch,
    access,
    io,
    io_done,
    polls,
    pause,
    resume,
    name,
    file,
    unknown_done,
    abandon,
};

const std::vector<EventClass>& event_classes();

struct Value {
    // NOLINTBEGIN(google-explicit-constructor): they are written as lists
    Value(std::integral auto number) : bits(static_cast<std::uint64_t>(number)) {}
    Value(const std::string& own) : text(own) {}
    // NOLINTEND(google-explicit-constructor)

    std::uint64_t bits = 0;
    std::string_view text;
};

// With a value for each of its fields.
void record(StreamWriter& stream, Event event, std::uint64_t ns, std::initializer_list<Value> values);

}  // namespace weft::import::otf2
