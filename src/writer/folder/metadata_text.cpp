#include "writer/folder/metadata_text.hpp"

#include <algorithm>

#include "schema/limits.hpp"

namespace weft::writer {

// The printers give each member a line. In TSDL a member is two items, with its type; a dimension and its length are
// two more, an enumeration with its first label three, and each further label one. In JSON a label's ranges are arrays,
// of which each takes three values, and a member whose type is no structure has at most one line for all its
// dimensions.
MetadataCost MetadataCost::of(std::string_view text, CtfVersion version) {
    const auto count = [&](std::string_view word) {
        std::size_t found = 0;
        for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; at += word.size()) ++found;
        return found;
    };
    const std::size_t of_long_names = text.size() / limits::name_bytes_per_item + 1;
    const std::size_t items = version == CtfVersion::ctf2
                                  ? count("\n") + 3 * count("[") + count("\"element-field-class\"")
                                  : count("\n") + count("\n        ") + 2 * count("[") + 3 * count("enum") + count(",");
    return {text.size(), limits::count_punctuation(text), items + of_long_names};
}

MetadataCost MetadataCost::operator+(const MetadataCost& other) const {
    return {bytes + other.bytes, punctuation + other.punctuation, items + other.items};
}

bool MetadataCost::is_readable() const {
    return bytes <= limits::metadata_bytes && punctuation <= limits::metadata_punctuation &&
           items <= limits::metadata_items;
}

void MetadataText::extend(std::string_view more) {
    // Ids are dense, so a class's id is its position.
    for (std::size_t start = more.find(printer_->event_opening); start != std::string_view::npos;) {
        const std::size_t end = more.find(printer_->event_opening, start + 1);
        ids_.emplace(key_in(more.substr(start, end - start)), static_cast<std::uint16_t>(ids_.size()));
        last_class_offset_ = text_.size() + start;
        start = end;
    }
    text_ += more;
    if (!more.empty()) cost_ = cost_ + MetadataCost::of(more, version_);
}

std::string_view MetadataText::key_in(std::string_view printed) const {
    printed.remove_prefix(
        std::min(printed.find_first_not_of("0123456789", printer_->event_opening.size()), printed.size()));
    return printed.substr(0, printed.find_last_not_of(' ') + 1);
}

std::string MetadataText::key_of(const EventClass& event) const {
    return std::string{key_in(printer_->event(event, 0))};
}

std::optional<std::uint16_t> MetadataText::find(const std::string& key) const {
    const auto known = ids_.find(key);
    return known != ids_.end() ? std::optional{known->second} : std::nullopt;
}

std::string MetadataText::print(std::size_t id, const std::string& key) const {
    return std::string{printer_->event_opening} + std::to_string(id) + key;
}

std::size_t MetadataText::environment_offset() const {
    return text_.find(printer_->environment_opening) + printer_->environment_opening.size();
}

MetadataText::Match MetadataText::find(const EnvironmentEntry& entry) const {
    std::string name = print({entry.name, 0});
    name.resize(name.rfind('0'));
    const std::size_t start = environment_offset() - 1;
    const std::string_view entries = std::string_view{text_}.substr(
        start, text_.find("\n" + std::string{printer_->environment_closing}, start) - start);
    const std::size_t found = entries.find("\n" + name);
    if (found == std::string_view::npos) return Match::absent;
    // The last line of a JSON object has no comma.
    const auto bare = [](std::string_view text) {
        text = text.substr(0, text.find('\n'));
        return text.substr(0, text.size() - (text.ends_with(',') ? 1 : 0));
    };
    return bare(entries.substr(found + 1)) == bare(print(entry)) ? Match::same : Match::other_value;
}

}  // namespace weft::writer
