#pragma once

#include <weft/schema.hpp>

#include <string>
#include <unordered_map>

#include "schema/printer.hpp"

namespace weft::writer {

// What a piece of printed metadata takes of the reader's limits.
struct MetadataCost {
    std::size_t bytes = 0, punctuation = 0;
    std::size_t items = 0;  // no fewer than the reader counts

    static MetadataCost of(std::string_view text, CtfVersion version);
    MetadataCost operator+(const MetadataCost& other) const;
    bool is_readable() const;
};

// The text of a metadata file that this library has printed. Two classes are the same if they print the same, so this
// needs no parser, and the text is the only record of ids.
class MetadataText {
public:
    explicit MetadataText(CtfVersion version) : version_{version}, printer_{&printer_for(version)} {}

    const std::string& text() const { return text_; }
    const MetadataCost& cost() const { return cost_; }
    std::size_t class_count() const { return ids_.size(); }

    // Takes what follows in the file: whole classes, and blanks between them.
    void extend(std::string_view more);

    // Where the last class starts. If a later text has the same bytes from here, only classes have been appended to it:
    // an environment entry would have moved them.
    std::size_t last_class_offset() const { return last_class_offset_; }

    // A class's key is its text from after its id.
    std::string key_of(const EventClass& event) const;
    std::optional<std::uint16_t> find(const std::string& key) const;
    std::string print(std::size_t id, const std::string& key) const;

    enum class Match : std::uint8_t { absent, same, other_value };
    Match find(const EnvironmentEntry& entry) const;
    std::string print(const EnvironmentEntry& entry) const { return printer_->environment_entry(entry); }
    // Where a printed entry can be inserted.
    std::size_t environment_offset() const;

private:
    std::string_view key_in(std::string_view printed) const;

    CtfVersion version_;
    const MetadataPrinter* printer_;
    std::string text_;
    MetadataCost cost_;
    std::size_t last_class_offset_ = 0;
    std::unordered_map<std::string, std::uint16_t> ids_;
};

}  // namespace weft::writer
