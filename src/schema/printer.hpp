// Prints a schema as metadata that Trace Compass and Babeltrace read alike.
//
// The printers take fixed-length numbers, UTF-8 strings, blobs, structures, arrays and variants, and for CTF 2 also bit
// arrays and optionals. Other field classes make them throw std::invalid_argument. For CTF 1.8, a field that has a role
// must have that role's standard name, each option of a variant needs its option_label(), and no nearer member may hide
// a length or a selector.
#pragma once

#include <weft/schema.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

// One language of metadata. Its pieces let a writer extend a text without parsing it.
struct MetadataPrinter {
    std::string (*schema)(const Schema&);

    // Can be appended to a printed schema. Starts with `event_opening` and the id; no text of a user holds the former.
    std::string (*event)(const EventClass&, std::uint64_t stream_class_id);
    std::string_view event_opening;

    // One line, with the name before the value. Can be inserted after `environment_opening`, if the printed schema
    // has an environment; `environment_closing` starts the line after the last entry.
    std::string (*environment_entry)(const EnvironmentEntry&);
    std::string_view environment_opening, environment_closing;
};

extern const MetadataPrinter tsdl_printer, json_printer;

inline const MetadataPrinter& printer_for(CtfVersion version) {
    return version == CtfVersion::ctf2 ? json_printer : tsdl_printer;
}

}  // namespace weft
