#include "writer/metadata_text.hpp"

#include "writer/classes.hpp"

namespace weft::writer {

MetadataText::MetadataText(CtfVersion version, std::string text)
    : printer_{&printer_for(version)}, text_{std::move(text)} {
    const std::string_view all = text_;
    // Ids are dense, so a class's id is its position.
    for (std::size_t start = all.find(printer_->event_opening); start != std::string_view::npos;) {
        const std::size_t end = all.find(printer_->event_opening, start + 1);
        ids_.emplace(without_id(all.substr(start, end - start)), static_cast<std::uint16_t>(ids_.size()));
        start = end;
    }
}

std::string_view MetadataText::without_id(std::string_view printed) const {
    return printed.substr(
        std::min(printed.find_first_not_of("0123456789", printer_->event_opening.size()), printed.size()));
}

std::optional<std::uint16_t> MetadataText::add(const EventClass& event) {
    const std::string rest{without_id(printer_->event(event, 0))};
    if (const auto known = ids_.find(rest); known != ids_.end()) return known->second;
    if (ids_.size() == max_classes) return std::nullopt;
    const auto id = static_cast<std::uint16_t>(ids_.size());
    text_.append(printer_->event_opening).append(std::to_string(id)).append(rest);
    ids_.emplace(rest, id);
    return id;
}

bool MetadataText::add(const EnvironmentEntry& entry) {
    const std::string line = printer_->environment_entry(entry);
    std::string name = printer_->environment_entry({entry.name, 0});
    name.resize(name.rfind('0'));

    const std::size_t start = text_.find(printer_->environment_opening) + printer_->environment_opening.size();
    const std::size_t end = text_.find("\n" + std::string{printer_->environment_closing}, start);
    const std::size_t found = text_.find("\n" + name, start - 1);
    if (found >= end) {
        text_.insert(start, line);
        return true;
    }
    // The last line of a JSON object has no comma.
    const auto bare = [](std::string_view text) {
        text = text.substr(0, text.find('\n'));
        return text.substr(0, text.size() - (text.ends_with(',') ? 1 : 0));
    };
    return bare(std::string_view{text_}.substr(found + 1)) == bare(line);
}

}  // namespace weft::writer
