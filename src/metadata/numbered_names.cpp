#include "metadata/numbered_names.hpp"

#include <weft/detail/layout.hpp>

#include <algorithm>
#include <string_view>

#include "schema/entries.hpp"

namespace weft::metadata {
namespace {

bool is_plain_byte(const FieldClass& type) {
    return type.kind == FieldKind::unsigned_integer && type.extent == Extent::fixed && type.length == 8 &&
           type.alignment_bits == 8 && !type.reversed_bits && type.roles.empty() && !type.slot;
}

bool is_mark(const Mapping& mapping) {
    return mapping.label == unnamed_label && mapping.ranges == std::vector<Range>{{unnamed_number, unnamed_number}};
}

std::shared_ptr<const NumberedNames> names_of(const FieldClass& number) {
    const std::vector<Mapping>& mappings = *number.mappings;
    if (std::ranges::none_of(mappings, is_mark)) return nullptr;
    const auto names = std::make_shared<NumberedNames>();
    names->number = number;
    const auto add = [&](std::string_view label) {
        label = label.substr(0, label.find('\0'));
        const NumberedNames::Text text{static_cast<std::uint32_t>(names->characters.size()),
                                       static_cast<std::uint32_t>(label.size())};
        names->characters.append(label).push_back('\0');
        return text;
    };
    names->texts.fill(add(unnamed_label));
    // Backwards, so that the first of several labels for a value wins.
    for (auto mapping = mappings.rbegin(); mapping != mappings.rend(); ++mapping) {
        const NumberedNames::Text text = add(mapping->label);
        for (const Range& range : mapping->ranges) {
            for (Int128 value = std::max<Int128>(range.low, 0); value <= range.high && value < unnamed_number; ++value)
                names->texts[static_cast<std::size_t>(value)] = text;
        }
    }
    names->characters.append(detail::slack_bytes, '\0');
    return names;
}

}  // namespace

void NameFinder::find_in(FieldClass& type) {
    for (Member& member : type.members) find_in(member.type);
    if (!type.mappings || !is_plain_byte(type)) return;
    const auto [entry, is_new] = known_.try_emplace(type.mappings);
    if (is_new) entry->second = names_of(type);
    if (!entry->second) return;
    type = {
        .kind = FieldKind::string, .extent = Extent::self_delimiting, .alignment_bits = 8, .numbered = entry->second};
}

}  // namespace weft::metadata
