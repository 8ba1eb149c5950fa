#pragma once

#include <weft/schema.hpp>

#include <string>
#include <unordered_map>

#include "schema/printer.hpp"

namespace weft::writer {

// The text of a metadata file that this library has printed, to which classes and environment entries can be added.
// Two classes are the same if they print the same, so this needs no parser, and the text is the only record of ids.
class MetadataText {
public:
    MetadataText(CtfVersion version, std::string text);

    const std::string& text() const { return text_; }

    // The id of the class, which is appended if it is new. Nothing if there is no id left.
    std::optional<std::uint16_t> add(const EventClass& event);

    // False if the name has another value.
    bool add(const EnvironmentEntry& entry);

private:
    // A printed class from after its id.
    std::string_view without_id(std::string_view printed) const;

    const MetadataPrinter* printer_;
    std::string text_;
    std::unordered_map<std::string, std::uint16_t> ids_;
};

}  // namespace weft::writer
