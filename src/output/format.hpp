// The interface of an output format, and the loop that feeds one. A plugin has the same three steps.
#pragma once

#include <weft/reader.hpp>

#include <cstdint>
#include <string>

namespace weft::output {

// Whether a line says where in the code its event was recorded.
enum class DebugInfoStyle : std::uint8_t { none, file_names, full_paths };

// Every step throws std::runtime_error if the output fails.
class Format {
public:
    Format() = default;
    Format(const Format&) = delete;
    Format& operator=(const Format&) = delete;
    virtual ~Format() = default;

    // Before the first event, with the selection set. The reader outlives the format.
    virtual void start(const Reader& reader) = 0;
    // Lines and plugins can follow traces that grow. They are started with the reader of each round, which lasts until
    // the next, and are told when its events are over.
    virtual void end_round() {}
    // Writes the events that the reader has left, and returns how many those were. A format that needs more than each
    // event in order does that itself; the others are given them by write().
    virtual std::uint64_t write_events(Reader& reader);
    virtual void write(const EventView& /*event*/) {}
    // Another instance has written the events before the next one, and the last of those had this time.
    virtual void go_on_after(Int128 /*ns*/, std::uint64_t /*cycles*/) {}
    virtual void finish() {}
    // What the user should know of the finished output, as lines of text.
    virtual std::string report() const { return {}; }
};

// Takes the format through its steps with the events that the reader has left, and returns how many those were.
std::uint64_t write_all(Reader& reader, Format& format);

// Adds to the reader's problems that the output differs from the trace, or with Severity::error, lacks a part of it.
void note_conversion(const Reader& reader, Severity severity, std::string message, std::string hint = {});

}  // namespace weft::output
