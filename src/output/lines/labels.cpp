#include "output/lines/labels.hpp"

#include <algorithm>

namespace weft::output {

Labels::Labels(const FieldClass& type, Style style) : style_(std::move(style)) {
    std::vector<const Mapping*> mappings;
    for (const Mapping& mapping : *type.mappings) mappings.push_back(&mapping);
    std::ranges::sort(mappings, {}, &Mapping::label);
    for (const Mapping* mapping : mappings) {
        for (const Range& range : mapping->ranges) index_.add(range, static_cast<std::uint32_t>(sorted_.size()));
        sorted_.push_back(mapping->label);
        spelled_.push_back(style_.spell(mapping->label));
    }
    index_.finish();
}

bool Labels::find(const FieldView& field) {
    found_.clear();
    if (field.kind() == FieldKind::bit_array || field.type().length > 64) {
        for (const std::string_view label : field.labels())
            found_.push_back(std::ranges::lower_bound(sorted_, label) - sorted_.begin());
    } else {
        index_.visit_owners(field.as<Int128>(), [this](std::size_t label) { found_.push_back(label); });
    }
    if (found_.size() > 1) {
        std::ranges::sort(found_);
        found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
    }
    return !found_.empty();
}

char* Labels::put(char* out, Buffer& buffer) const {
    if (found_.empty()) return buffer.append(out, style_.none);
    const bool is_one = found_.size() == 1;
    for (const std::size_t label : found_) {
        out = buffer.append(out, label != found_.front() ? style_.between
                                 : is_one                ? style_.before_one
                                                         : style_.before_several);
        out = buffer.append(out, spelled_[label]);
    }
    return buffer.append(out, is_one ? style_.after_one : style_.after_several);
}

}  // namespace weft::output
