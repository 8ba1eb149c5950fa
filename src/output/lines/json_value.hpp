// Fields as JSON. docs/exporting.md has the form of each kind.
#pragma once

#include <weft/event_view.hpp>

#include <map>
#include <string>
#include <vector>

#include "output/lines/pattern.hpp"

namespace weft::output {

struct NamedField {
    std::string name;
    detail::FoundField field;
};

// The packet context without its bookkeeping, then the event's contexts. A name that is taken gets a prefix.
std::vector<NamedField> context_members(const detail::EventLayout& layout, const detail::Node* packet_context);

class JsonValues {
public:
    explicit JsonValues(bool labels) : shows_labels_(labels) {}

    // The pattern must not outlive this object. Bookkeeping is left out of a packet's structures.
    void add(Pattern& pattern, const detail::Node& node, bool in_packet);
    // Valid until the next call.
    std::string_view text(const FieldView& field, bool in_packet);

private:
    bool shows_labels_;
    std::map<const void*, Labels> labels_;  // one for each named type, however often it is used
    std::map<const detail::Node*, Pattern> patterns_;
    std::string text_;
    Buffer buffer_{text_};
};

}  // namespace weft::output
